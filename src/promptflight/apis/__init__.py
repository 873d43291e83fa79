"""One reader per API: a request, with or without holes, becomes a `Prompt`.

`Block.data` holds only strings, bytes and booleans, and a key is absent when it has no value.

| Kind | `text` | Keys of `data` |
|---|---|---|
| TEXT | the text | `cited`: it carries citations |
| TOOL | JSON of the definition; `definitions.parse_tool` takes it apart | `name`, `namespace`, `deferred` |
| BUILTIN_TOOL | JSON of the declaration | `name`, `type`, `deferred` |
| SCHEMA | JSON of the output format; `definitions.parse_schema` takes it apart | |
| TOOL_CALL | JSON of `id`, `name` and `arguments` | `id`, `name`, `namespace`, `signature` |
| TOOL_RESULT | the result, or its first part | `id`, `name`, `error` |
| THINKING | the visible reasoning | `signature`: the hidden payload; `id` |
| IMAGE, DOCUMENT, AUDIO, VIDEO | a document's plain text, else empty | `content`: bytes or base64; or `reference`: a
    URL or file id; `media_type`, `detail`, `title`, `citations`; `processed`: the request cuts or resamples it |
| OTHER | JSON of the block | `type`; `loads`: the deferred tool that it brings in; `hidden`: its ciphertext.
    Media inside it follow as blocks of their own |
| UNSEEN | a hole | |

Any block may also have `nested` (a later part of the tool result before it, so no cache position of its own). The
first block of a message may have `speaker` (the message's `name`) and `clear_at`.

A `deferred` tool stands outside the cached prefix. Tools that are added in mid-conversation are TOOL blocks in the
MESSAGES section. A message whose role is a hole has an empty role. A marker with no block to stand on gets an empty
TEXT block. The keys of `Prompt.settings` are each reader's `SETTINGS`; an output format is there as JSON text.
"""

from promptflight.apis.reading import read_request

__all__ = ["read_request"]
