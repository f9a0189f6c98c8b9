"""Print each page of a site as it arrives: python examples/pages.py URL"""

import sys

import skitter

for page in skitter.crawl(sys.argv[1], max_pages=100):
    print(f"{page.url}\t{page.title}\t{len(page.text.split())} words")
