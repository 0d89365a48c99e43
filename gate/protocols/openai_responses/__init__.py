"""OpenAI's Responses API."""

from gate.protocols import sse
from gate.protocols.codec import Codec
from gate.protocols.endpoint import bearer_auth
from gate.protocols.openai_responses import replies, requests, stream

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
    stream_type=sse.CONTENT_TYPE,
    events=sse.events,
    fold=stream.fold,
    unfold=stream.unfold,
)
