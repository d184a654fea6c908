"""led cameras"""

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import complain, say, show_json, show_table


def cameras(json: options.Json = False) -> None:
    """List the camera profiles."""
    from ledcli.profiles import profile_folder

    profiles, damaged = ledcli.list_profiles()
    for error in damaged:
        complain(error, "passed over")
    if json:
        fields = "name", "path", "network", "isos", "created", "gain"
        show_json([{"camera": p.body.camera} | {name: getattr(p, name) for name in fields} for p in profiles])
    elif profiles:
        rows = (
            (
                profile.name,
                profile.body.camera or "unnamed",
                profile.network,
                ", ".join(map(str, profile.isos)) or "-",
                f"{profile.created.astimezone():%Y-%m-%d}",
                f"{profile.gain:+.2f} dB",
            )
            for profile in profiles
        )
        show_table(["Name", "Camera", "Network", "ISOs", "Made", "Gain"], rows, text_columns=5)
        say("They are in ", profile_folder())
    else:
        say(f"There are no camera profiles in {profile_folder()}. Run `led capture-check` to start on one.")
