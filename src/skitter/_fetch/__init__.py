"""The network: libcurl, DNS, proxies, the browser and streams."""
