"""Text to tokens, and a stream of tokens to whole characters."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from graphsink.errors import FileError, InputError
from graphsink.text._folder import Folder

FILE = "tokenizer.json"
INCOMPLETE = "\N{REPLACEMENT CHARACTER}"


def read_tokenizer(folder: Folder) -> Tokenizer:
    if (data := folder.data(FILE)) is None:  # decoding megabytes would delay the first token
        hint = "save the model's tokenizer there, with transformers' save_pretrained"
        raise FileError(f"'{folder.path}' has no {FILE}", hint=hint)
    try:
        tokenizer = Tokenizer.from_buffer(data)
    except Exception as error:  # the library has no type of its own
        raise folder.refusal(FILE, f"it is not a tokenizer: {error}") from None
    tokenizer.no_truncation()  # a file keeps the settings of its last use
    tokenizer.no_padding()
    return tokenizer


def encode(tokenizer: Tokenizer, text: str, *, add_special_tokens: bool) -> list[int]:
    try:
        text.encode()
    except UnicodeError:
        raise InputError("the prompt is not valid text", hint="give it in UTF-8") from None
    return list(tokenizer.encode(text, add_special_tokens=add_special_tokens).ids)


class Detokenizer:
    """A token's text depends on the token before it, and may be only a part of a character.

    The library's `DecodeStream` cannot give up what it holds back when the stream ends.
    """

    def __init__(self, tokenizer: Tokenizer, before: Sequence[int]) -> None:
        self._decode = tokenizer.decode
        self._shown, self._held = list(before), list[int]()

    def add(self, token: int) -> str:
        """The characters that `token` completes."""
        self._held.append(token)
        if not (text := self.rest()) or text.endswith(INCOMPLETE):
            return ""
        self._shown, self._held = self._held, []
        return text

    def rest(self) -> str:
        return str(self._decode(self._shown + self._held)[len(self._decode(self._shown)) :])
