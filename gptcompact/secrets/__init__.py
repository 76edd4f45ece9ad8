"""Keep keys, passwords and secret files away from the model and the logs."""

from gptcompact.secrets.files import has_secret_name, holds_secrets
from gptcompact.secrets.keys import Keys
from gptcompact.secrets.values import PLACEHOLDER

__all__ = ["PLACEHOLDER", "Keys", "has_secret_name", "holds_secrets"]
