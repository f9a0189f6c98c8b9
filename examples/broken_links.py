"""List a site's broken links from asyncio code: python examples/broken_links.py URL"""

import asyncio
import sys

import skitter


async def main(url: str) -> None:
    async for link in skitter.check(url):
        print(f"{link['source']} links to {link['target']} ({link['status'] or link['reason']})")


asyncio.run(main(sys.argv[1]))
