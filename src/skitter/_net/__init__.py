"""libcurl, DNS, proxies and cookies."""
