"""Certificates, password hashes and clients for tests of --web.config.file."""
import base64
import ctypes
import http.client
import ssl
import subprocess


def bcrypt(password, cost=4):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), f"$2y${cost:02}${'.' * 22}".encode()).decode()


def basic(user, password):
    """The header that carries these credentials."""
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Certificate:
    """NAME.crt and NAME.key in the folder. With no issuer it is an authority."""

    def __init__(self, folder, name, issuer=None, usage="clientAuth"):
        self.crt, self.key = folder / f"{name}.crt", folder / f"{name}.key"
        leaf = ["-CA", issuer.crt, "-CAkey", issuer.key,
                "-addext", "basicConstraints=CA:FALSE", "-addext", f"extendedKeyUsage={usage}",
                "-addext", "subjectAltName=IP:127.0.0.1"] if issuer else []
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-days", "2",
                        "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}",
                        "-keyout", self.key, "-out", self.crt, *leaf],
                       check=True, capture_output=True)


def https(exporter, authority, certificate=None, version=None):
    """A connection, not yet made, that trusts only `authority`."""
    context = ssl.create_default_context(cafile=authority.crt)
    if certificate:
        context.load_cert_chain(certificate.crt, certificate.key)
    if version:
        context.minimum_version = context.maximum_version = version
    return http.client.HTTPSConnection("127.0.0.1", exporter.port, context=context, timeout=60)


def status_of(connection, headers=None, path="/metrics"):
    """The status, or None if the server ends the connection instead. It stays open for more."""
    try:
        connection.request("GET", path, headers=headers or {})
        response = connection.getresponse()
        body = response.read()
    except (ssl.SSLError, ConnectionError):
        return None
    assert (b"perf_" in body) == (response.status == 200 and path in ("/", "/metrics"))
    return response.status
