"""led cameras"""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Typer

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import complain, reporting_errors, say, show_json, show_table

if TYPE_CHECKING:
    from ledcli.profiles.profile import Coverage, Profile

app = Typer(help="List, inspect, prefer and remove the camera profiles.")

Name = Annotated[str, Argument(help="A profile's name, as `led cameras` lists it.")]


@app.callback(invoke_without_command=True)
@reporting_errors
def cameras(context: Context, json: options.Json = False) -> None:
    from ledcli.profiles.folder import profile_folder

    if context.invoked_subcommand:
        return
    profiles, damaged = ledcli.list_profiles()
    for error in damaged:
        complain(error, "passed over")
    if json:
        show_json(list(map(_as_json, profiles)))
    elif profiles:
        rows = (
            (
                profile.name,
                profile.body.camera or "unnamed",
                profile.network,
                ", ".join(map(str, profile.isos)) or "-",
                f"{profile.created.astimezone():%Y-%m-%d}",
                "yes" if _is_in_use(profile, profiles) else "no",
                f"{profile.gain:+.2f} dB",
            )
            for profile in profiles
        )
        show_table(["Name", "Camera", "Network", "ISOs", "Made", "In use", "Gain"], rows, text_columns=6)
        say("They are in ", profile_folder())
        for profile in profiles:
            _advise(profile)
    else:
        say(f"There are no camera profiles in {profile_folder()}. Run `led capture-check` to start on one.")


@app.command()
@reporting_errors
def show(context: Context, name: Name, json: options.Json = False) -> None:
    """The ISOs that a profile covers, the noise and the gain at each, and what was kept."""
    profile = ledcli.open_profile(name)
    if json or (context.parent and context.parent.params["json"]):
        return show_json(_as_json(profile))
    serial = f", body {profile.body.serial}" if profile.body.serial else ""
    say((profile.name, "bold"), f": {profile.body.camera or 'an unnamed camera'}{serial}")
    say(f"Made on {profile.created.astimezone():%Y-%m-%d}, with a gain of {profile.gain:+.2f} dB.")
    say("Kept: ", ", ".join(profile.kept) or "nothing")
    untuned = "the base model of this release" if profile.base else f"{profile.network}, not tuned"
    say("Network: ", f"{profile.network}, tuned to this camera" if profile.is_tuned else untuned)
    say()
    headers = ["ISO", "Pairs", "Lens-cap", "Read noise", "Counts a photon", "Dark pattern", "Gain"]
    show_table(headers, map(_iso_row, sorted(profile.coverage, key=lambda covered: covered.iso or 0)))
    say("File: ", profile.path)
    _advise(profile)


@app.command()
@reporting_errors
def prefer(name: Name) -> None:
    """Use this profile for its camera's photos, whichever others there are."""
    say(f"Photos from the {ledcli.prefer_profile(name).body.camera} now use the profile {name}.")


@app.command()
@reporting_errors
def remove(name: Name) -> None:
    """Delete a profile and its picture."""
    say("Removed ", ledcli.remove_profile(name))


def _is_in_use(profile: Profile, profiles: list[Profile]) -> bool:
    from ledcli.profiles.folder import best_profile, preferred_names

    shots = (replace(profile.body, iso=iso) for iso in (None, *profile.isos))
    return any(best_profile(profiles, shot, False, preferred_names()) is profile for shot in shots)


def _iso_row(covered: Coverage) -> list[object]:
    return [
        covered.iso or "?",
        *("?" if frames is None else frames for frames in (covered.pairs, covered.darks)),
        f"{covered.noise.sigma:.2f}",
        f"{covered.noise.gain:.2f}" if covered.noise.knows_gain else "?",
        "kept" if covered.has_pattern else "none",
        "?" if covered.gain is None else f"{covered.gain:+.2f} dB",
    ]


def _advise(profile: Profile) -> None:
    if advice := profile.advice:
        complain(advice, "note")


def _as_json(profile: Profile) -> dict[str, Any]:
    fields = {
        name: getattr(profile, name)
        for name in ("name", "path", "network", "isos", "created", "gain", "kept")
    }
    coverage = [asdict(covered) for covered in profile.coverage]
    return fields | {"camera": profile.body.camera, "coverage": coverage, "outdated": bool(profile.advice)}
