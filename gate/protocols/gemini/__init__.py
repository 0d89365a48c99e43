"""Google's generateContent."""

from gate.protocols import sse
from gate.protocols.codec import Codec
from gate.protocols.gemini import replies, requests, stream

CODEC = Codec(
    name=replies.PROTOCOL,
    tool_name=r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    path=requests.path,
    auth=requests.auth,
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
