"""Amazon Bedrock's Converse."""

from gate.protocols.bedrock import frames, replies, requests, stream
from gate.protocols.codec import Codec
from gate.protocols.endpoint import bearer_auth

CODEC = Codec(
    name=replies.PROTOCOL,
    tool_name=r"[A-Za-z0-9_-]{1,64}",
    path=requests.path,
    auth=bearer_auth,
    read_request=requests.read_request,
    read_messages=requests.read_messages,
    read_tools=requests.read_tools,
    write_request=requests.write_request,
    add_for_sending=requests.add_for_sending,
    read_reply=replies.read_reply,
    write_reply=replies.write_reply,
    stream_type="application/vnd.amazon.eventstream",
    events=frames.events,
    fold=stream.fold,
    unfold=stream.unfold,
)
