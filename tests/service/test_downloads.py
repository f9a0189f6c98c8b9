import asyncio
import io

import httpx
import pytest

from skitter._service.errors import ApiError
from skitter._service.http.downloads import Downloads
from skitter._service.limits import Limits
from support.service import until


def test_a_link_gives_its_export_once_and_needs_no_key(server, web):
    web.page("/", title="Tea")
    job_id = server.crawl(web.url)
    server.ended(job_id)
    path = f"/skitter/jobs/{job_id}/export?format=csv"
    url, expected = server.post(path)["url"], server.http.get(path).content
    with httpx.Client(trust_env=False) as anyone:
        assert anyone.post(server.url + path).status_code == 401
        assert anyone.head(url).headers["Content-Length"] == str(len(expected))
        assert anyone.get(url).content == expected
        assert anyone.get(url).status_code == 404


def test_exports_that_nobody_fetches_are_bounded_and_closed():
    async def story():
        downloads, files = Downloads(Limits(exports=1, download_lifetime=0.01)), [io.BytesIO() for _ in "abc"]
        downloads.offer(files[0], "a")
        with pytest.raises(ApiError, match="the limit"):
            downloads.offer(files[1], "b")
        assert [file.closed for file in files] == [False, True, False]
        await until(lambda: files[0].closed)
        assert downloads.offer(files[2], "c").startswith("/downloads/")

    asyncio.run(story())
