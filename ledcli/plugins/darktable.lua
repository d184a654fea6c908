-- led for darktable. `led install-plugin darktable` writes this file, and replaces it.
--
-- Photos' paths never reach a shell. They go to led in a file, and its answers come back in another;
-- ledcli/plugins/darktable.py describes both.

local dt = require "darktable"

local LED = "@LED@"
local POLL_MILLISECONDS = 250
local COPIED = {
  "rating", "red", "yellow", "green", "blue", "purple",
  "title", "description", "creator", "publisher", "rights", "notes",
}

local function read(path, offset)
  local file = io.open(path, "rb")
  if not file then return "" end
  file:seek("set", offset)
  local content = file:read("a")
  file:close()
  return content
end

local function write(path, content)
  local file = assert(io.open(path, "wb"))
  file:write(content)
  file:close()
end

local function quoted(word)
  if dt.configuration.running_os == "windows" then return '"' .. word .. '"' end
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

local function adopt(path, original)
  local clean = dt.database.import(path)
  if not clean then return false end
  if clean.group_leader ~= original.group_leader then -- else it is known, and may have stars of its own
    for _, property in ipairs(COPIED) do clean[property] = original[property] end
    for _, tag in ipairs(dt.tags.get_tags(original)) do
      if not tag.name:find("^darktable|") then dt.tags.attach(tag, clean) end
    end
    clean:group_with(original)
    clean:make_group_leader()
  end
  return true
end

-- The table that is returned gets `ended` when led has.
local function start(originals)
  local paths = {}
  for number, image in ipairs(originals) do paths[number] = image.path .. "/" .. image.filename .. "\0" end
  local run = { name = ("%s/led-%d-%d"):format(dt.configuration.tmp_dir, os.time(), math.random(1 << 30)) }
  write(run.name .. ".photos", table.concat(paths))
  local command = LED .. " " .. quoted(run.name)
  if dt.configuration.running_os == "windows" then command = '"' .. command .. '"' end -- cmd strips a pair
  dt.control.dispatch(function()
    run.status = dt.control.execute(command)
    run.ended = true
  end)
  return run
end

-- Calls `handle` with each of led's answers as it comes.
local function follow(run, handle)
  local position = 1
  repeat
    dt.control.sleep(POLL_MILLISECONDS)
    if dt.control.ending then write(run.name .. ".stop", "") end
    local ended, answers = run.ended, read(run.name .. ".answers", position - 1)
    for whole, kind, subject, detail in answers:gmatch("(([^\0]*)\0([^\0]*)\0([^\0]*)\0)") do
      position = position + #whole
      handle(kind, subject, detail)
    end
  until ended
  for _, kind in ipairs { ".photos", ".answers", ".stop" } do os.remove(run.name .. kind) end
end

local function report(imported, problems)
  for _, problem in ipairs(problems) do dt.print_log("led: " .. problem) end
  local line = ("led: %d photo%s denoised"):format(imported, imported == 1 and "" or "s")
  if #problems > 0 then line = line .. ". " .. problems[1] end
  if #problems > 1 then line = line .. (" (and %d more problems)"):format(#problems - 1) end
  dt.print((line:gsub("&", "&amp;"):gsub("<", "&lt;")))
end

local function denoise(originals)
  if #originals == 0 then return dt.print("led: select some RAW photos first") end
  local run, imported, problems = start(originals), 0, {}
  local job = dt.configuration.has_gui
    and dt.gui.create_job("denoising with led", true, function() write(run.name .. ".stop", "") end)
  follow(run, function(kind, subject, detail)
    if kind == "progress" then
      if job then job.percent = tonumber(subject) / 1000 end
    elseif kind == "problem" then
      problems[#problems + 1] = subject
    elseif adopt(detail, originals[tonumber(subject)]) then
      imported = imported + 1
    else
      problems[#problems + 1] = "darktable could not import " .. detail
    end
  end)
  if job then job.valid = false end
  if run.status ~= 0 then
    table.insert(problems, 1, "led did not run to its end. If it has moved, run `led install-plugin darktable` again.")
  end
  report(imported, problems)
  return imported, problems
end

if dt.configuration.has_gui then
  dt.gui.libs.image.register_action(
    "led",
    "denoise with led",
    function(_, images) denoise(images) end,
    "write a denoised DNG beside each selected photo, and group it with its original"
  )
  dt.register_event("led", "shortcut", function() denoise(dt.gui.action_images) end, "denoise with led")
end

return { denoise = denoise }
