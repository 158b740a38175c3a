"""A chat server that answers after 50 ms and costs almost nothing, so that clients are measured."""

import asyncio
import json
import re

MESSAGE = {"role": "assistant", "content": "more"}
BODY = json.dumps(
    {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [{"index": 0, "finish_reason": "stop", "message": MESSAGE}],
        "usage": {"prompt_tokens": 60, "completion_tokens": 1, "total_tokens": 61},
    }
)
HEAD = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(BODY)}\r\n\r\n"
REQUEST = re.compile(rb"(?is).*?content-length: *(\d+).*?\r\n\r\n")


class Chat(asyncio.Protocol):
    def connection_made(self, transport):
        self.write, self.received = transport.write, b""

    def data_received(self, data):
        self.received += data
        head = REQUEST.match(self.received)
        if head and len(self.received) >= head.end() + int(head[1]):
            self.received = b""
            asyncio.get_running_loop().call_later(0.05, self.write, (HEAD + BODY).encode())


async def serve():
    server = await asyncio.get_running_loop().create_server(Chat, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
