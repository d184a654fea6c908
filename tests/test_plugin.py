"""The darktable plug-in."""

import os
import subprocess
from pathlib import Path

from editors import needs
from rig import noisy, scene, write_dng

import ledcli

AWKWARD = 'it\'s a "night" $(touch x) `y` & <b> é'
DRIVER = """
local dt = require "darktable"
dt.control.dispatch(function()
  local originals, report = {}, io.open("report.txt", "w")
  for path in io.lines("photos.txt") do table.insert(originals, dt.database.import(path)) end
  originals[1].rating, originals[1].red = 4, true
  dt.tags.attach(dt.tags.create("places|Kraków"), originals[1])
  local imported, problems = require("led").denoise(originals)
  report:write(imported, "\\n", table.concat(problems, ";"), "\\n")
  for _, image in ipairs(originals[1]:get_group_members()) do
    local tags = {}
    for _, tag in ipairs(dt.tags.get_tags(image)) do tags[#tags + 1] = tag.name:match("^places.*") end
    report:write(("%s,%d,%s,%s\\n"):format(image.filename, image.rating, image.red, table.concat(tags)))
  end
  report:close()
  os.exit()
end)
"""


def test_installing_keeps_the_users_start_up_file_and_adds_one_line(led, refused):
    Path("dt").mkdir()
    Path("dt/luarc").write_bytes(b'require "tools/script_manager" -- \xe9')
    for _ in range(2):
        led("install-plugin", "darktable", "--config-dir", "dt")
    assert Path("dt/luarc").read_bytes() == b'require "tools/script_manager" -- \xe9\nrequire "led"\n'
    Path("dt/lua/led.lua").write_text("-- my own")
    assert "is not led's plug-in" in refused("install-plugin", "darktable", "--config-dir", "dt")


@needs("darktable")
@needs("xvfb-run")
def test_darktable_imports_and_groups_what_led_makes(tmp_path, monkeypatch):
    monkeypatch.setenv("LED_HOME", str(tmp_path / AWKWARD))
    ledcli.set_config("suffix", "_clean")
    photo = write_dng(tmp_path / AWKWARD / f"{AWKWARD}.dng", 512 + noisy(3000 * scene(0, (200, 300))))
    cut = photo.with_name("cut.dng")
    cut.write_bytes(photo.read_bytes()[:-1000])
    Path("photos.txt").write_text(f"{photo}\n{cut}\n", "utf-8")
    ledcli.install_darktable_plugin("dt")
    with Path("dt/luarc").open("a", encoding="utf-8") as start_up:
        start_up.write(DRIVER)
    options = ["--configdir", "dt", "--cachedir", "dt", "--tmpdir", ".", "--disable-opencl", "-d", "lua"]
    options += ["--conf", "database/maintenance_check=never", "--conf", "ui/show_welcome_screen=false"]
    environment = {name: value for name, value in os.environ.items() if name != "LED_HOME"}
    environment |= {"HOME": str(tmp_path), "DBUS_SESSION_BUS_ADDRESS": "disabled:", "NO_AT_BRIDGE": "1"}
    subprocess.run(["xvfb-run", "-a", "timeout", "90", "darktable", *options], env=environment, check=False)
    imported, problems, *group = Path("report.txt").read_text("utf-8").splitlines()
    assert imported == "1"
    assert problems.startswith("cut.dng is truncated")
    assert sorted(group) == [f"{AWKWARD}{end}.dng,4,true,places|Kraków" for end in ("", "_clean")]
    assert not Path("x").exists()
