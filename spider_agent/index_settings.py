"""Where dependencies come from, for agents and for packing alike."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, field_validator


class IndexSettings(BaseModel):
    index_url: SecretStr | None = Field(default=None, description="The package index, in place of PyPI")
    find_links: Path | None = Field(default=None, description="A folder of wheels, besides the index")
    no_index: bool = Field(default=False, description="Whether to ask no index at all")

    @field_validator("index_url")
    @classmethod
    def _check_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None or not (text := url.get_secret_value().strip()):
            return None
        try:
            parts = urlsplit(text)
            valid = parts.port != 0 and bool(parts.hostname) and parts.scheme in ("http", "https")
            valid = (valid or parts.scheme == "file") and len(text.split()) == 1
        except ValueError:  # its text can hold a part of the password
            valid = False
        if not valid:
            raise ValueError("write it as https://USER:PASSWORD@HOST/simple, with the login optional and URL-encoded")
        return SecretStr(text)

    @field_validator("find_links", mode="before")
    @classmethod
    def _absolute(cls, folder: str | Path | None) -> Path | None:
        return Path(folder).expanduser().absolute() if folder else None

    @property
    def index_arguments(self) -> list[str]:
        # The folder is given as an address, since uv would split a path at its commas.
        links = ["--find-links", self.find_links.as_uri()] if self.find_links else []
        return [*links, "--no-index"] if self.no_index else links

    @property
    def index_variables(self) -> dict[str, str]:
        """The index's address goes in a variable, since any user could read its password among the arguments."""
        return {"UV_DEFAULT_INDEX": self.index_url.get_secret_value()} if self.index_url else {}
