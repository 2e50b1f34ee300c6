"""Lists the tools and calls one with the official Python SDK, in the clients' own venv.

Takes the registration and the call as JSON, and prints the tools' names and the result.
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    registration, call = (json.loads(argument) for argument in sys.argv[1:])
    async with Client(StdioServerParameters(**registration)) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool(call["name"], call["arguments"])
    print(json.dumps({"tools": names, "result": result.model_dump(mode="json", by_alias=True)}))


if __name__ == "__main__":
    asyncio.run(main())
