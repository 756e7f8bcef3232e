import gzip
import hashlib
import threading
from dataclasses import replace

import pytest

from oncoloom.errors import InputError
from oncoloom.sources import client
from oncoloom.sources.client import ATTEMPTS, Client, NotFoundError, Remote

URL = "data.example/table"
TEXT = b"gene\tvalue\n" + b"TP53\t1\n" * 500
PACKED = gzip.compress(TEXT)
REMOTE = Remote(f"https://{URL}", ("example", "table.tsv.gz"), header=rb"\Agene\t")
FAULTS = {
    "overloaded": (503, {}, b""),
    "rate limited": (429, {"Retry-After": 0}, b""),
    "connection cut": (200, {"Content-Length": len(PACKED)}, PACKED[:20]),
    "gzip cut, length agrees": PACKED[:-6],
    "text cut, no length": (200, {"Content-Length": None}, TEXT[:-3]),
    "an error as text": b"Something went wrong\n",
}


def cached_files():
    return [path for path in Client().cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(services, fault):
    services.routes[URL] = [FAULTS[fault], PACKED]
    assert Client().download(REMOTE).read_bytes() == PACKED
    assert len(services.asked) == 2


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_ends_and_leaves_nothing(services, fault):
    services.routes[URL] = FAULTS[fault]
    with pytest.raises(InputError, match=f"failed {ATTEMPTS} times"):
        Client().download(REMOTE)
    assert (len(services.asked), cached_files()) == (ATTEMPTS, [])


def test_a_silent_server_times_out(services, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", (5, 0.02))
    done = threading.Event()
    services.routes[URL] = lambda _: done.wait(30)
    with pytest.raises(InputError, match="ReadTimeout"):
        Client().download(REMOTE)
    done.set()


def test_retry_after_is_obeyed_up_to_a_bound(services, monkeypatch):
    pauses = []
    monkeypatch.setattr(client.time, "sleep", pauses.append)
    services.routes[URL] = [
        (429, {"Retry-After": 7}, b""),
        (429, {"Retry-After": 9999}, b""),
        PACKED,
    ]
    Client().download(REMOTE)
    assert pauses == [7, client.LONGEST_PAUSE_SECONDS]


@pytest.mark.parametrize(
    "reply",
    [
        b"\n<!DOCTYPE html><title>Checking your browser</title>",
        b"",
        (202, {"x-amzn-waf-action": "challenge"}, b""),
        (403, {}, b"no"),
    ],
)
def test_a_bot_check_names_the_file_and_a_copy_saved_by_hand_is_used(services, reply):
    services.routes[URL] = reply
    with pytest.raises(InputError, match=f"Download https://{URL} in a browser") as error:
        Client().download(REMOTE)
    target = Client().cache / "example" / "table.tsv.gz"
    assert str(target) in str(error.value)
    assert cached_files() == []
    target.write_bytes(PACKED)
    assert Client().download(REMOTE) == target
    assert len(services.asked) == 1


def test_checksums_guard_the_download_and_the_cache(services):
    remote = replace(REMOTE, md5=hashlib.md5(PACKED).hexdigest())
    services.routes[URL] = [gzip.compress(TEXT + b"MYC\t2\n"), PACKED]
    path = Client().download(remote)
    Client().download(remote)
    assert len(services.asked) == 2
    path.write_bytes(PACKED[:-1])
    assert Client().download(remote).read_bytes() == PACKED
    Client(refresh=True).download(remote)
    assert len(services.asked) == 4


def test_not_found_is_final_unless_the_host_is_flaky(services):
    services.routes[URL] = [(404, {}, b""), (404, {}, b""), (403, {}, b""), PACKED]
    with pytest.raises(NotFoundError):
        Client().download(REMOTE)
    assert Client().download(replace(REMOTE, flaky=True)).read_bytes() == PACKED


@pytest.mark.parametrize("name", ["../up", "/root", "a\\b", "..", "C:x", ""])
def test_names_cannot_leave_the_cache(services, name):
    with pytest.raises(InputError, match="not a plain file name"):
        Client().download(replace(REMOTE, cached_as=("example", name)))
    assert services.asked == []
