"""An OAuth 2.1 authorization server, which refuses what the standards say that one must."""

import base64
import hashlib
import secrets
import time
from urllib.parse import urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Route

KEY = ec.generate_private_key(ec.SECP256R1())


class Refused(Exception):
    """An OAuth error, by its code."""


def require(condition, error):
    if not condition:
        raise Refused(error)


class Issuer:
    """It issues JWTs for one `resource`. The person at its sign-in page says `consents`."""

    def __init__(self, url, resource):
        self.url, self.resource = url, resource
        self.clients, self.codes, self.refresh_tokens = {}, {}, {}
        self.asked, self.grants, self.issued = [], [], []
        self.consents, self.registers, self.is_down = True, True, False
        self.withheld, self.lifetime = set(), 600
        routes = [
            Route("/.well-known/oauth-authorization-server", self.metadata),
            Route("/keys", self.keys),
            Route("/authorize", self.authorize),
            *(
                Route(f"/{f.__name__}", f, methods=["POST"])
                for f in (self.register, self.token, self.revoke)
            ),
        ]
        self.app = Starlette(routes=routes, exception_handlers={Refused: self.refuse})

    async def refuse(self, request, error):
        # Some issuers quote the request, secrets and all.
        told = {"error": str(error), "error_description": str(getattr(request.state, "form", ""))}
        return JSONResponse(told, {"invalid_client": 401, "server_error": 500}.get(str(error), 400))

    async def metadata(self, request):
        paths = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        paths |= {"registration": "register"} if self.registers else {}
        return JSONResponse(
            {
                "issuer": self.url,
                **{f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()},
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
                "authorization_response_iss_parameter_supported": True,
            }
        )

    async def keys(self, request):
        public = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        return JSONResponse({"keys": [public | {"kid": "one"}]})

    async def register(self, request):
        client = await request.json() | {"client_id": secrets.token_hex(8)}
        require(self.registers, "access_denied")
        is_local = all(urlsplit(uri).hostname == "127.0.0.1" for uri in client["redirect_uris"])
        require(is_local and client["application_type"] == "native", "invalid_redirect_uri")
        self.clients[client["client_id"]] = client
        return JSONResponse(client, 201)

    async def authorize(self, request):
        asked = dict(request.query_params)
        client = self.clients.get(asked["client_id"], {})
        # RFC 8252 lets a loopback redirect have any port.
        targets = [
            urlsplit(uri) for uri in (asked["redirect_uri"], *client.get("redirect_uris", ()))
        ]
        wanted, *known = [(uri.scheme, uri.hostname, uri.path) for uri in targets]
        require(wanted in known, "invalid_request")
        require(
            (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256"),
            "invalid_request",
        )
        require(asked["resource"] == self.resource, "invalid_target")
        self.asked.append(asked.get("scope", ""))
        self.codes[code := secrets.token_hex(16)] = asked
        answer = {"code": code} if self.consents else {"error": "access_denied"}
        query = urlencode(answer | {"state": asked["state"], "iss": self.url})
        return RedirectResponse(f"{asked['redirect_uri']}?{query}")

    async def token(self, request):
        form = await self.from_a_client(request)
        self.grants.append(grant := form["grant_type"])
        require(form.get("resource") == self.resource, "invalid_target")
        if grant == "client_credentials":
            require(form.keys() & {"client_secret", "client_assertion"}, "unauthorized_client")
            return self.issue(form, form["client_id"])
        if grant == "refresh_token":
            earlier = self.refresh_tokens.pop(form["refresh_token"], None)
        else:
            earlier = self.codes.pop(form["code"], None)
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            require(earlier and earlier["code_challenge"] == proof, "invalid_grant")
            require(earlier["redirect_uri"] == form["redirect_uri"], "invalid_grant")
        require(earlier and earlier["client_id"] == form["client_id"], "invalid_grant")
        self.refresh_tokens[refresh_token := secrets.token_hex(16)] = earlier
        self.issued.append(refresh_token)
        return self.issue(earlier, "person", refresh_token=refresh_token)

    async def revoke(self, request):
        self.refresh_tokens.pop((await self.from_a_client(request))["token"], None)
        return JSONResponse({})

    async def from_a_client(self, request):
        form = request.state.form = dict(await request.form())
        require(not self.is_down, "server_error")
        require(client := self.clients.get(form.get("client_id")), "invalid_client")
        require(form.get("client_secret") == client.get("client_secret"), "invalid_client")
        if key := client.get("public_key"):
            named = {
                "issuer": form["client_id"],
                "subject": form["client_id"],
                "audience": self.url,
            }
            try:
                jwt.decode(form.get("client_assertion", ""), key, ["ES256"], **named)
            except jwt.PyJWTError:
                raise Refused("invalid_client") from None
        return form

    def issue(self, asked, subject, **more):
        scope = " ".join(s for s in asked.get("scope", "").split() if s not in self.withheld)
        claims = {"iss": self.url, "aud": self.resource, "sub": subject, "scope": scope}
        claims |= {"client_id": asked["client_id"], "exp": time.time() + self.lifetime}
        self.issued.append(token := jwt.encode(claims, KEY, "ES256", {"kid": "one"}))
        reply = {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}
        return JSONResponse(reply | {"scope": scope, **more})
