-- A Fairino controller's calls, each passed to the test as a line. Its arguments: the program and a dialect.
local dialect, data = arg[2], {}

local function call(...)
  print(table.concat({ ... }, " "))
  io.flush()
  return io.read("l") or os.exit(0)
end

local function station(address, thread)
  assert((dialect == "short") == (address == nil and thread == nil), "wrong number of arguments")
  return address or 1
end

function ModbusRegRead(code, address, count, ...)
  assert(count <= 12)
  local reply = call("read", station(...), code, address, count)
  if reply ~= "" then -- with no answer, the old values stay
    data = {}
    for word in reply:gmatch("%S+") do
      data[#data + 1] = dialect == "unsigned" and tonumber(word) % 65536 or tonumber(word)
    end
  end
end

function ModbusRegGetData(count)
  if dialect == "values" then
    return table.unpack(data, 1, count)
  end
  return #data > 0 and { table.unpack(data) } or nil
end

function ModbusRegWrite(code, address, count, values, ...)
  call("write", station(...), code, address, count, table.unpack(values))
end

function WaitMs(ms)
  call("wait", ms)
end

function PTP(_, ovl)
  call("move", ovl)
end
Lin = PTP

dofile(arg[1])
