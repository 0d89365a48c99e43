"""Read AWS credentials from the environment. No file and no metadata address is ever asked."""

import os
import re

from gate.protocols.signing import AwsCredentials
from gate.protocols.vendors import aws_region

_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_REGION_IN_HOST = r"//[^/]*bedrock-runtime(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d)\."


def read_credentials(address: str) -> AwsCredentials | None:
    access_key, secret_key, token = (os.environ.get(name, "").strip() for name in _VARIABLES)
    if not access_key or not secret_key:
        return None
    in_host = re.search(_REGION_IN_HOST, address)
    return AwsCredentials(access_key, secret_key, token, in_host[1] if in_host else aws_region())
