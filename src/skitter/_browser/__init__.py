"""Headless Chromium with no network of its own: every request that it makes is sent by the crawl."""
