"""The store's URL, TLS and the API key, against a gRPC server that answers everything emptily."""

import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from goalward import GoalwardError, Platform
from tests.core.cli.command import goalward
from tests.plugins.temporal import orders

KEY = "tmprl-0123456789abcdef"


class Front(grpc.GenericRpcHandler):
    def __init__(self):
        self.authorizations = set()

    def service(self, details):
        def answer(_, context):
            self.authorizations.add(given := dict(details.invocation_metadata).get("authorization"))
            if given != f"Bearer {KEY}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{given} is not known")
            return b""

        return grpc.unary_unary_rpc_method_handler(answer)


@pytest.fixture
def front(tmp_path):
    """It speaks only TLS, and asks for a client's certificate. One certificate serves for both."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "temporal.test")])
    span = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *span)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.DNSName("temporal.test")]), False
    )
    pem = serialization.Encoding.PEM
    public = builder.sign(key, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "cert.pem").write_bytes(public)
    (tmp_path / "key.pem").write_bytes(private)
    server = grpc.server(ThreadPoolExecutor(2), [front := Front()])
    credentials = grpc.ssl_server_credentials([(private, public)], public, True)
    front.store = f"temporal://127.0.0.1:{server.add_secure_port('127.0.0.1:0', credentials)}/shop"
    front.settings = {
        "ca_file": str(tmp_path / "cert.pem"),
        "cert_file": str(tmp_path / "cert.pem"),
        "key_file": str(tmp_path / "key.pem"),
        "server_name": "temporal.test",
        "api_key": KEY,
        "patience": 2,
    }
    server.start()
    front.stop = lambda: server.stop(0).wait()
    yield front
    front.stop()


async def runs_in(store, **temporal):
    async with Platform(store=store, settings={"temporal": temporal}) as platform:
        return await platform.runs()


async def test_it_connects_over_tls_with_its_certificate_and_key(front):
    assert await runs_in(front.store, **front.settings) == []
    assert front.authorizations == {f"Bearer {KEY}"}


async def test_a_wrong_key_is_reported_but_not_shown(front):
    with pytest.raises(GoalwardError, match="api_key under .temporal.") as refusal:
        await runs_in(front.store, **front.settings | {"api_key": "tmprl-not-the-right-one"})
    assert "[redacted] is not known" in str(refusal.value)


async def test_a_key_is_never_sent_to_a_server_that_is_not_trusted(front):
    with pytest.raises(GoalwardError, match="can't be used"):
        await runs_in(front.store, api_key=KEY, patience=2)
    assert front.authorizations == set()


async def test_a_server_that_is_down_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(GoalwardError, match=f"Temporal at {address}, namespace default, can't"):
            await runs_in(f"temporal://{address}")


async def test_a_server_that_goes_away_is_not_taken_for_a_lack_of_workers(front):
    async with Platform(store=front.store, settings={"temporal": front.settings}) as platform:
        await platform.runs()
        front.stop()
        with pytest.raises(GoalwardError, match="has been out of reach for 2 seconds"):
            await platform.start(orders.Till, orders.Order(1))


@pytest.mark.parametrize(
    "rest", ["", "host:port/x", "me:secret-word@host/x", "host/x?tls=1", "h/a/b"]
)
async def test_a_url_with_more_or_less_in_it_is_refused(rest):
    with pytest.raises(GoalwardError, match="is written temporal://host:7233/namespace"):
        await runs_in(f"temporal://{rest}")


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"cert_file": __file__}, "go together"),
        ({"ca_file": "absent.pem"}, "ca_file"),
        ({"task_queue": "it's"}, "task_queue"),
        ({"apikey": "x"}, "apikey"),
    ],
)
async def test_wrong_settings_are_refused(settings, fault):
    with pytest.raises(GoalwardError, match=f"{fault}.*under .temporal."):
        await runs_in("temporal://temporal.test/x", **settings)


def test_a_worker_needs_agents_and_a_store_that_has_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "needs agents" in goalward("worker --store :memory:").stderr
    assert "no use for a worker" in goalward(f"worker {orders.__file__} --store :memory:").stderr
