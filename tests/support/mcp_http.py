"""The toy MCP server over Streamable HTTP on loopback, with a small OAuth server beside it."""

import json
import secrets
import threading
from base64 import urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.mcp_server import answer


class HttpServer(ThreadingHTTPServer):
    """With `tokens`, even an empty set, only a bearer of one of them is served."""

    def __init__(self, *quirks, tokens=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.quirks, self.tokens = quirks, tokens
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.sessions, self.refresh_tokens, self.challenges = set(), set(), {}
        self.grants, self.headers = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self._send(200, {"resource": server.url, "authorization_servers": [server.origin]})
        elif url.path == "/.well-known/oauth-authorization-server":
            names = ("authorization", "token", "registration")
            metadata = {f"{name}_endpoint": f"{server.origin}/{name}" for name in names}
            metadata |= {"issuer": server.origin, "response_types_supported": ["code"]}
            self._send(200, metadata | {"code_challenge_methods_supported": ["S256"]})
        elif url.path == "/authorization":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            server.challenges[code] = query["code_challenge"]
            back = urlencode({"code": code, "state": query["state"]})
            self._send(302, Location=f"{query['redirect_uri']}?{back}")
        else:
            self._send(405)

    def do_DELETE(self):
        self.server.sessions.discard(self.headers["Mcp-Session-Id"])
        self._send(200)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/registration":
            self._send(201, json.loads(body) | {"client_id": "client"})
        elif self.path == "/token":
            self._token(dict(parse_qsl(body)))
        elif self.path == "/mcp":
            self._mcp(json.loads(body))
        else:
            self._send(404)

    def _token(self, form):
        server = self.server
        proof = urlsafe_b64encode(sha256(form.get("code_verifier", "").encode()).digest())
        proved = server.challenges.pop(form.get("code"), None) == proof.decode().rstrip("=")
        if not (proved or form.get("refresh_token") in server.refresh_tokens):
            return self._send(400, {"error": "invalid_grant"})
        access, refresh = secrets.token_hex(), secrets.token_hex()
        server.grants.append(form["grant_type"])
        server.tokens.add(access)
        server.refresh_tokens = {refresh}
        tokens = {"access_token": access, "refresh_token": refresh}
        return self._send(200, tokens | {"token_type": "Bearer", "expires_in": 3600})

    def _mcp(self, request):
        server, session = self.server, self.headers["Mcp-Session-Id"]
        server.headers.append(self.headers)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if server.tokens is not None and token not in server.tokens:
            return self._send(401, **{"WWW-Authenticate": "Bearer"})
        if session and session not in server.sessions:
            return self._send(404)
        if not (response := answer(request, server.quirks)):
            return self._send(202)
        headers = {}
        if request["method"] == "initialize" and "result" in response:
            headers["Mcp-Session-Id"] = secrets.token_hex()
            server.sessions.add(headers["Mcp-Session-Id"])
        return self._send(200, {"jsonrpc": "2.0", "id": request["id"]} | response, **headers)

    def _send(self, status, data=None, **headers):
        body = b"" if data is None else json.dumps(data).encode()
        kind = "application/json"
        if body and "events" in self.server.quirks:
            body, kind = b"data: %s\n\n" % body, "text/event-stream"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)
