"""suite example"""

from typing import Annotated

from typer import Argument

from suite.cli.app import app, say, write


@app.command()
def example(name: Annotated[str | None, Argument(help="The study to copy here.")] = None) -> None:
    """List the example studies, or copy one into this folder."""
    from suite.spec.examples import copy_example, titles

    if name is None:
        width = max(map(len, titles()))
        write("\n".join(f"{key:{width}}  {title}" for key, title in titles().items()))
    else:
        files = copy_example(name)
        write("\n".join(map(str, files)))
        say(f"Now run: suite compare {files[0]}")
