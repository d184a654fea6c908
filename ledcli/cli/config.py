"""led config"""

from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import reporting_errors, say, show_json, show_table
from ledcli.config import DEFAULTS, Config, config_path, from_text

app = Typer(help="Show and set lasting defaults for `led denoise`, for all cameras or for one.")

Name = Annotated[str, Argument(help=f"One of {', '.join(DEFAULTS)}.")]
Camera = Annotated[
    str | None, Option(metavar="NAME", help="Only for this camera: a profile's name, or its model.")
]


@app.callback(invoke_without_command=True)
@reporting_errors
def config(context: Context, json: options.Json = False) -> None:
    if context.invoked_subcommand:
        return
    if json:
        known = ledcli.load_config()
        return show_json({"path": config_path(), "settings": known.settings(), "cameras": known.cameras})
    _show(ledcli.load_config())
    say("Change one with `led config set NAME VALUE`. Options on the command line win.")


@app.command("set", context_settings={"ignore_unknown_options": True})  # as in `set suffix -clean`
@reporting_errors
def set_default(name: Name, value: Annotated[str, Argument()], camera: Camera = None) -> None:
    """Set one, as in `led config set luminance 0.7`."""
    _show(ledcli.set_config(name, from_text(name, value), camera))
    if camera and all(p.name.casefold() != camera.casefold() for p in ledcli.list_profiles(whole=False)[0]):
        say(
            f"No profile is named {camera}, so this holds for photos that give that as their camera. ",
            "`led denoise --dry-run PHOTO` shows what a photo gives.",
        )


@app.command()
@reporting_errors
def unset(name: Name, camera: Camera = None) -> None:
    """Go back to led's own default, or for a camera to the general one."""
    _show(ledcli.set_config(name, None, camera))


def _show(known: Config) -> None:
    own, general = Config().settings(), known.settings()
    columns = [(general, own), *((known.settings([name]), general) for name in known.cameras)]
    rows = (
        (
            name,
            *(
                (_shown(now[name]), "dim" if now[name] == usual[name] else "bold green")
                for now, usual in columns
            ),
        )
        for name in DEFAULTS
        if name != "strength"
    )
    show_table(["Setting", "All cameras", *known.cameras], rows, text_columns=len(columns) + 1)
    say("They are kept in ", config_path())


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (value or "(none)") if isinstance(value, str) else f"{value:g}"
