-- cotrust for a Fairino cabinet. Keep everything down to "Your task", and put your own moves there.
-- This is advice, not a safety function. It only ever makes a move slower than you programmed it.

local STATION = 1 -- as in the Pi's site file
local BASE = 4096
local CAUTIOUS = 50 -- percent of the programmed speed
local ALLOW_SIMULATED = false -- true only at a desk, with the virtual cell and nobody near the robot
local START_WITHOUT_PI = false -- true lets the first move go, at CAUTIOUS, before the Pi has answered
local SHORT_CALLS = false -- true for controller V3.7, whose Modbus calls name no station

local PERSON, ROBOT, UNKNOWN = 1, 2, -1
local NO_SESSION, TASK = 0, 3
local SIMULATED = 16384 -- bit 14 of the flags
-- The lowest and highest value of each register, in order.
local RANGES = {
  { 0, 32767 }, -- 1 heartbeat
  { 0, 2 }, -- 2 state
  { 0, 3 }, -- 3 trust, of three levels
  { 0, 7 }, -- 4 trust, of seven
  { 0, 100 }, -- 5 confidence
  { 0, 100 }, -- 6 speed advice
  { -3, 32767 }, -- 7 risk
  { -3, 32767 }, -- 8 blocks
  { 0, 32767 }, -- 9 flags
  { 0, 3 }, -- 10 fit
  { 0, 5 }, -- 11 phase
  { 1, 1 }, -- 12 layout
}

-- Keep these up to date in your task. The Pi is told them before each move.
local context = { step = UNKNOWN, who = UNKNOWN, tool_speed = UNKNOWN, distance = UNKNOWN, failures = UNKNOWN }
local advice, phase = CAUTIOUS, START_WITHOUT_PI and NO_SESSION or UNKNOWN

local function write_context()
  local values = { context.step, context.who, context.tool_speed, context.distance, context.failures }
  if SHORT_CALLS then
    ModbusRegWrite(16, BASE + 16, 5, values)
  else
    ModbusRegWrite(16, BASE + 16, 5, values, STATION, 0)
  end
  WaitMs(50) -- an adapter may hold the request back for 16 ms
end

-- The twelve registers, or nil if any is missing or out of its range.
local function read_registers()
  local values
  if SHORT_CALLS then
    ModbusRegRead(4, BASE, 12)
    WaitMs(30)
    values = { ModbusRegGetData(12) }
  else
    ModbusRegRead(4, BASE, 12, STATION, 0)
    WaitMs(30)
    values = { ModbusRegGetData(12, 0) }
  end
  if type(values[1]) == "table" then -- some versions return a table, and others twelve values
    values = values[1]
  end
  for at, range in ipairs(RANGES) do
    local value = values[at]
    if type(value) == "number" and value > 32767 then -- some hand them over unsigned
      value = value - 65536
    end
    if type(value) ~= "number" or not (value >= range[1] and value <= range[2]) then
      return nil
    end
    values[at] = value
  end
  return values
end

-- Some controllers refuse a program that holds Lua's own operator for this.
local function remainder(a, b)
  return a - math.floor(a / b) * b
end

-- The registers, if the heartbeat is moving now. A cabinet may hand over old values when the Pi is silent,
-- and the first that it hands over may be from long ago, so the step between two must be a small one.
local function live_registers()
  local before = read_registers()
  for _ = 1, 6 do
    WaitMs(30)
    local now = read_registers()
    if before and now and now[1] ~= before[1] and remainder(now[1] - before[1], 32768) <= 5 then
      return now
    end
    before = now
  end
  return nil
end

-- Call it before every move, with the move's programmed speed. It returns the speed to use, and first
-- waits for as long as a study is not at its task: a questionnaire, a rest or the table's clearing.
local function cotrust_speed(programmed)
  while true do
    write_context()
    local registers = live_registers()
    if registers then
      local simulated = registers[9] >= SIMULATED
      advice, phase = registers[6], registers[11]
      if registers[2] == 0 or (simulated and not ALLOW_SIMULATED) then
        advice = math.min(advice, CAUTIOUS)
      end
    else
      -- Losing the Pi never speeds the robot up, nor ends a wait.
      advice = math.min(advice, CAUTIOUS)
    end
    if advice > 0 and (phase == NO_SESSION or phase == TASK) then
      return math.max(1, math.floor(programmed * advice / 100))
    end
    WaitMs(200)
  end
end

-- Your task. This one takes ten blocks in turns, between three points that you have taught.

local speed
context.failures = 0
for step = 1, 10 do
  context.step = step
  context.who = remainder(step, 2) == 1 and PERSON or ROBOT
  speed = cotrust_speed(100)
  PTP(pick, speed, -1, 0)
  speed = cotrust_speed(100)
  PTP(above, speed, -1, 0)
  speed = cotrust_speed(40)
  Lin(place, speed, -1, 0, 0)
  -- Open the gripper here. The Pi needs to know who placed the block within 2 s of that, so ask again.
  speed = cotrust_speed(40)
  Lin(above, speed, -1, 0, 0)
end
