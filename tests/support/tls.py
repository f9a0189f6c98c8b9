"""Certificates from an authority that exists for one test."""

import ssl
from pathlib import Path

import trustme


def authority(file="ca.pem"):
    made = trustme.CA()
    Path(file).parent.mkdir(exist_ok=True)
    made.cert_pem.write_to_path(file)
    return made


def serving(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context
