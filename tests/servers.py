"""An OpenAI-compatible server on the loopback address, whose replies a test decides."""

import json
import math
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(text, chances=None, finish="stop"):
    """`chances` are the likeliest first tokens, of which the first is the one that was said."""
    top = [{"token": token, "logprob": math.log(p)} for token, p in (chances or {}).items()]
    logprobs = {"content": [{**top[0], "top_logprobs": top}]} if top else None
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish}
    return 200, {"id": "1", "object": "chat.completion", "choices": [choice]}


def refusal(status, message, wait=0.001):
    return status, {"error": {"message": message}}, {"Retry-After": str(wait)}


@contextmanager
def serving(reply):
    """`reply(prompt, request)` gives a status, a body and any headers; or only the reply's text."""
    server = SimpleNamespace(reply=reply, requests=[], keys=set(), paths=set(), pause=0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request)
            server.paths.add(self.path)
            server.keys.add(self.headers["Authorization"])
            found = server.reply(request["messages"][0]["content"], request)
            status, body, *headers = completion(found) if isinstance(found, str) else found
            content = json.dumps(body).encode()
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(content)}
            for name, value in (usual | dict(*headers)).items():
                self.send_header(name, value)
            self.end_headers()
            for part in map(bytes, zip(content)) if server.pause else [content]:
                self.wfile.write(part)
                time.sleep(server.pause)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.handle_error = lambda *arguments: None  # a client that was killed
        server.url = f"http://127.0.0.1:{listener.server_port}/v1"
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()
