import pytest

import skitter
from skitter._net import multi, sockets


@pytest.mark.parametrize("kind", {sockets.Sockets: None, sockets.PortableSockets: None})
def test_a_crawl_goes_on_as_connections_close_and_their_descriptors_are_reused(web, monkeypatch, kind):
    monkeypatch.setattr(multi, "Sockets", kind)
    web.page("/", [f"/{n}" for n in range(60)])
    for n in range(60):
        web.page(f"/{n}", headers={"Connection": "close"} if n % 3 else {})
    assert len(list(skitter.crawl(web.url, delay=0, host_concurrency=8))) == 61
    assert len(web.paths) == 61
