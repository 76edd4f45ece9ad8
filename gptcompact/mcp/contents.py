"""Read what a server sends: its list of tools, and the result of a call."""

import json
from base64 import b64decode
from typing import Any

from mcp import types
from mcp.client import MCPMessage, SendNext

from gptcompact.errors import Failure
from gptcompact.images import image_url
from gptcompact.mcp.values import RemoteResult
from gptcompact.messages import Json

MOST_IMAGES = 5


async def mend_listing(message: MCPMessage[Any], call_next: SendNext) -> Json:
    """The SDK would reject a whole list for one malformed tool."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    named = (tool for tool in map(_table, result["tools"]) if isinstance(tool.get("name"), str))
    return result | {"tools": [_mended(tool) for tool in named]}


def _mended(tool: Json) -> Json:
    """Only what we use is kept. Hints such as `readOnlyHint` are the server's own claims."""
    schema = {k: v for k, v in _table(tool.get("inputSchema")).items() if k != "$schema"}
    properties, required = _table(schema.pop("properties", None)), schema.pop("required", None)
    schema |= {"type": "object", "properties": {k: _table(v) for k, v in properties.items()}}
    if isinstance(required, list):
        schema["required"] = [name for name in required if isinstance(name, str)]
    description = str(tool.get("description") or "")
    return {"name": tool["name"], "description": description, "inputSchema": schema}


def _table(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def result_of(result: types.CallToolResult) -> RemoteResult:
    images: list[str] = []
    texts = [_text_of(block, images) for block in result.content]
    # A server that sends text as well as structure means the text for the model.
    has_text = any(isinstance(block, types.TextContent) and block.text for block in result.content)
    if result.structured_content is not None and not has_text:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return RemoteResult("\n".join(filter(None, texts)), result.is_error, tuple(images))


def _text_of(block: types.ContentBlock, images: list[str]) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.ImageContent(data=data):
            return _take_image(data, "An image", images)
        case types.ResourceLink(name=name, uri=uri):
            return f"[Link {name}: {uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, text=text)):
            return f"[Resource {uri}:]\n{text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents(uri=uri, blob=data)):
            return _take_image(data, f"The resource {uri}", images)
    return f"[Content of type {block.type}, which cannot be shown]"


def _take_image(data: str, name: str, images: list[str]) -> str:
    """Add it to `images` if it is one that a provider would accept, and say what became of it."""
    if len(images) == MOST_IMAGES:
        return f"[{name} is left out: a result may have {MOST_IMAGES} images]"
    try:
        url = image_url(b64decode(data), name)
    except (ValueError, Failure):
        url = None
    if url is None:
        return f"[{name} is in a format that cannot be shown]"
    images.append(url)
    return f"[Image {len(images)}]"
