"""Texts in and near each of Kubernetes' string formats."""

from __future__ import annotations

import random

TIMES = ["2024-02-29T23:59:59Z", "9999-12-31T23:59:59.000000Z", "0001-01-01T01:00:00.5+01:00"]
TIMES += ["2020-06-30T09:05:00.123456-24:00", "2020-01-01T00:00:00,123456789012Z"]
UUIDS = [f"123e4567-e89b-{version}2d3-a456-42661417400F" for version in "345"] + ["123e4567e89b42d3c456426614174000"]
ISBNS = ["0321751043", "978-0321751041", "0-8044-2957-X", "978 3 16 148410 0"]
ADDRESSES = ["192.0.2.7", "010.0.00.255", "2001:db8::1", "::ffff:192.0.2.7", "1:2:3:4:5:6:7:8", "::", "1:2:3:4:5:6:7::"]
NAMES = ["a", "web-1", "a-b", "a.b.example", "é$.org", "a" * 63, ".".join(["a" * 62] * 4) + ".b", "10.0.0.1", "x1.io"]
SAMPLES = {
    "bsonobjectid": ["507f1f77bcf86cd799439011"],
    "byte": ["YQ==", "YWI=", "ab+/YWJj", ""],
    "cidr": [f"{address}/{bits}" for address in ADDRESSES for bits in ("8", "032", "128")],
    "creditcard": [
        "4111 1111 1111 1111",
        "378282246310005",
        "6011-0009-9013-9424",
        "30569309025904",
        "3530111333300000",
    ],
    "date": ["2024-02-29", "0000-12-31", "1900-02-28"],
    "date-time": TIMES,
    "datetime": [time.lower() for time in TIMES],
    "duration": ["1h30m", "-1.5s", "0", "3 days", "1w2d", "5µs", "9223372036854775807ns", "P1W", "2 Hours"],
    "email": [
        *["ann@example.com", "Ann B. <a.b@c>", '"a b\\"c"@d', "a@[192.0.2.7]", "a@b (Ann (x))", "team: a@b, c@d;"],
        *["team: Ann <a@b>;", "=?utf-8?q?a?= (c) <a@b>", "=?koi8-r?B?YQ==?= x <a@b>", "é@ü.example"],
    ],
    "hexcolor": ["#fff", "A0b1C2"],
    "hostname": NAMES,
    "ipv4": ADDRESSES,
    "ipv6": ADDRESSES,
    "isbn": ISBNS,
    "isbn10": ISBNS,
    "isbn13": ISBNS,
    "k8s-long-name": NAMES,
    "k8s-short-name": NAMES,
    "mac": ["01:23:45:67:89:ab", "01-23-45-67-89-AB-cd-ef", "0123.4567.89ab", "0123456789ab"],
    "password": ["anything"],
    "rgbcolor": ["rgb(0, 10 ,255)", "rgb( 199,249,250)"],
    "ssn": ["123-45-6789", "123 45 6789"],
    "uri": [
        *["https://example.com:8/a%20b?c=%d#e", "/a/b", "*", "mailto:a@b", "x://u:p%41@[::1%25eth0]:80/", "//a/b"],
        *["http://[2001:db8::1]", "http://é%C3%A9.example/", "file:///a", "http://[::ffff:192.0.2.7]/"],
    ],
    "uuid": UUIDS,
    "uuid3": UUIDS,
    "uuid4": UUIDS,
    "uuid5": UUIDS,
    "unheard-of": ["anything"],
}
CHARACTERS = '0000112569aafzTtZX  ..::--+,/%@[]()<>"\\=#?_;${}\t\néµ①'


def near(rng: random.Random, samples: list[str]) -> str:
    """One of the samples, with up to three slips."""
    text = rng.choice(samples)
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 3])):
        place = rng.randint(0, len(text))
        added = rng.choice(["", rng.choice(CHARACTERS), rng.choice(text or "a")])
        text = text[:place] + added + text[place + rng.choice([0, 1] if added else [1, 1, 2]) :]
    return text
