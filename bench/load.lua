-- For wrk: posts one tool call over and over, each with an id of its own, and counts the answers
-- that hold the API's reply. Arguments: the call's params as JSON, and words that the reply has.
local threads, sent, params, expected = {}, 0, nil, nil
good, bad = 0, 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  params, expected = args[1], args[2]
end

function request()
  sent = sent + 1
  local call = '{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}'
  return wrk.format("POST", nil, nil, call:format(sent, params))
end

function response(status, _, body)
  if status == 200 and body:find(expected, 1, true) then good = good + 1 else bad = bad + 1 end
end

function done(summary, latency)
  local lost = summary.errors.connect + summary.errors.read + summary.errors.timeout
  local result = '{"good":%d,"bad":%d,"seconds":%f,"p50":%f,"p99":%f}\n'
  io.write(result:format(threads[1]:get("good"), threads[1]:get("bad") + lost,
    summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
