"""What `whyerr serve` can be told. Its `--help` describes each setting."""

from dataclasses import dataclass
from ipaddress import ip_address

SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
SLACK_FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
SLACK_API = "https://slack.com/api/"


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    api_key: str | None = None
    allowed_host: tuple[str, ...] = ()
    cors_origin: tuple[str, ...] = ()
    max_waiting: int = 64
    sync_every: float | None = None  # Seconds.
    sync_url: str | None = None
    slack_signing_secret: str | None = None
    slack_app_token: str | None = None
    slack_workspace: tuple[str, ...] = ()
    slack_repo: tuple[str, ...] = ()
    slack_response_host: tuple[str, ...] = SLACK_HOSTS
    slack_api_url: str = SLACK_API
    llm_url: str | None = None
    llm_model: str | None = None
    llm_key: str | None = None
    llm_timeout: float = 20.0
    llm_guess: bool = False
    no_llm_reword: bool = False
    write_key: str | None = None
    keep_gaps: bool = False
    slack_writer: tuple[str, ...] = ()
    slack_bot_token: str | None = None
    workers: int = 1
    client_timeout: float = 20.0
    slack_file_host: tuple[str, ...] = SLACK_FILE_HOSTS

    @property
    def on_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"
