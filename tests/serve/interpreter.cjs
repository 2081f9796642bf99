// The scenarios of interpreter.bats.
const assert = require('node:assert/strict')
const fs = require('node:fs')
const { setTimeout: sleep } = require('node:timers/promises')
const { Sandbox, TimeoutError } = require('@e2b/code-interpreter')
const { eventually, main } = require('./scenarios.cjs')

const JS = { language: 'js' }
const PATIENT = { timeoutMs: 4000 * process.env.PATIENCE, requestTimeoutMs: 4000 * process.env.PATIENCE }

// Gives the body a workspace, and a function that runs code there. All but 'ipython' hide IPython.
async function withSandbox(kind, body, template = 'code-interpreter-v1') {
  const envs = { GREETING: 'of the sandbox', ...kind !== 'ipython' && { PYTHONPATH: '/tmp/hide' } }
  const sandbox = await Sandbox.create(template, { envs, timeoutMs: 900e3 })
  try {
    await sandbox.files.write('/tmp/hide/IPython.py', 'raise ImportError')
    await body((code, options) => sandbox.runCode(code, { ...PATIENT, ...options }), sandbox)
  } finally {
    await sandbox.kill()
  }
}

function value(execution) {
  assert.equal(execution.error, undefined)
  return execution.text
}

const stdout = execution => execution.logs.stdout.join('')

function request(sandbox, method, path, body, headers = { 'X-Access-Token': sandbox.envdAccessToken }) {
  return fetch(process.env.E2B_SANDBOX_URL + path, {
    method, body: typeof body === 'object' ? JSON.stringify(body) : body,
    headers: { 'E2b-Sandbox-Id': sandbox.sandboxId, 'E2b-Sandbox-Port': '49999', ...headers },
  })
}

// Resolves once the code has printed, with a promise of its end.
const begun = (run, code, options) => new Promise((resolve, reject) => {
  const ended = run(code, { ...options, onStdout: () => resolve({ ended }) })
  ended.catch(reject)
})

const runs = async (sandbox, name) =>
  (await sandbox.commands.run(`pgrep -x -r DRS ${name} || true`)).stdout !== ''

// Hangs up once the code has printed.
async function interrupt(sandbox, code, options) {
  for await (const chunk of (await request(sandbox, 'POST', '/execute', { code, ...options })).body)
    if (Buffer.from(chunk).includes('"stdout"')) return
  assert.fail('the code has ended by itself')
}

main({
  python: kind => withSandbox(kind, async (run, sandbox) => {
    const first = await run('import os, sys\nx = 6\nprint("é", x)\nprint("bad", file=sys.stderr)\nx * 7')
    assert.deepEqual([value(first), first.logs, first.executionCount], ['42', { stdout: ['é 6\n'], stderr: ['bad\n'] }, 1])
    assert.equal(value(await run('x += 1; x')), '7')
    assert.equal(value(await run('\ufeffif x:\r\n    y = """a\r\nb"""\r\nlen(y)\r\n')), '3')
    assert.deepEqual((await run('x;')).results, [])
    assert.equal((await run('')).executionCount, 5)
    assert.equal(value(await run('\n    if x:\n        y = """a\nb"""\n\n    len(y)\n  ')), '3')
    assert.equal(stdout(await run('print(1, end=""); sys.stdout.flush(); _ = os.system("printf \'2\\\\377\'"); print(3, end="")')), '12\ufffd3')
    assert.equal(value(await run('os.getcwd(), os.getuid()')), "('/home/user', 1000)")
    assert.equal(value(await run('os.environ["GREETING"]', { envs: { GREETING: 'of the call' } })), 'of the call')
    assert.equal(value(await run('os.environ["GREETING"]')), 'of the sandbox')
    assert.equal(value(await run('import asyncio\nawait asyncio.sleep(0, 5)')), '5')
    await sandbox.files.write('own.py', 'def twice(n): return 2 * n')
    assert.equal(value(await run('import own; own.twice(x)')), '14')
    assert.deepEqual((await run('{"a": [1, None, float("nan")], 2: "\\ud800"}')).results[0].json, { a: [1, null, null], 2: '?' })
    assert.equal((await run('list(range(200000))')).results[0].json, undefined)

    const rich = await run('class Rich:\n  def _repr_html_(self): return "<b>b</b>"\ndisplay(Rich()); Rich()')
    assert.deepEqual(rich.results.map(result => [result.html, result.isMainResult]), [['<b>b</b>', false], ['<b>b</b>', true]])

    const { error } = await run('def fail():\n    raise ValueError("no " + str(x))\nfail()')
    assert.deepEqual([error.name, error.value], ['ValueError', 'no 7'])
    assert.match(error.traceback, /^Traceback.*\n.*line 3, in <module>\n[^]*line 2, in fail\n +raise ValueError/)
    for (const [code, name] of [['1 +* 2', 'SyntaxError'], ['if x:\nx', 'IndentationError'], ['input()', 'EOFError'], ['sys.exit(3)', 'SystemExit']])
      assert.equal((await run(code)).error.name, name)
    assert.equal(stdout(await run('if not os.fork(): print("child")\nelse: os.wait()')), 'child\n')
    assert.equal(value(await run('os.close(1); os.close(2); x')), '7')

    const context = await sandbox.createCodeContext()
    const magic = await run('!echo shell\nfrom IPython.display import Markdown\nMarkdown("# a")', { context })
    if (kind === 'ipython') assert.deepEqual([stdout(magic), magic.results[0].markdown], ['shell\n', '# a'])
    else assert.equal(magic.error.name, 'SyntaxError')
    assert.deepEqual(await sandbox.commands.list(), [])
  }),

  figures: kind => withSandbox(kind, async run => {
    const widths = async code => {
      const execution = await run(code)
      assert.deepEqual([execution.error, execution.logs.stderr], [undefined, []])
      return execution.results.filter(result => result.png).map(result => {
        const png = Buffer.from(result.png, 'base64')
        assert.equal(png.toString('latin1', 0, 4) + png.toString('latin1', png.length - 8, png.length - 4), '\x89PNGIEND')
        return Math.round(png.readUInt32BE(16) / 90)
      })
    }
    await run('import matplotlib.pyplot as plt\ndef chart(width):\n  figure = plt.figure(figsize=(width, 2)); plt.plot([1, 3, 2]); return figure')
    assert.deepEqual(await widths('chart(2); plt.show(); chart(4); plt.show()'), [2, 4])
    assert.deepEqual(await widths('chart(3)'), [3])
    assert.deepEqual(await widths('chart(3); plt.title("left open")'), [3])
    assert.deepEqual(await widths('import subprocess; subprocess.check_call(["python3", "-c", "import matplotlib.pyplot as p; p.plot([1])"])'), [])
    assert.deepEqual(await widths('plt.switch_backend("agg"); kept = chart(2)'), [])
    assert.equal(value(await run('plt.gcf() is kept')), 'True')
    assert.deepEqual(await widths('from PIL import Image; Image.new("RGB", (180, 1)).show()'), [2])
    const [table] = (await run('import pandas\npandas.DataFrame({"a": [1, None], "b": pandas.to_datetime(["2020-01-02", None])})')).results
    assert.deepEqual(table.data, { a: [1, null], b: ['2020-01-02T00:00:00', null] })
    assert.match(table.html, /<table/)
  }),

  javascript: () => withSandbox('plain', async (any, sandbox) => {
    const run = (code, options) => any(code, { ...JS, ...options })
    const first = await run('const x = 6; console.log("é", x); console.error("bad"); x * 7')
    assert.deepEqual([value(first), first.logs, first.executionCount], ['42', { stdout: ['é 6\n'], stderr: ['bad\n'] }, 1])
    assert.equal(value(await run('const x = await Promise.resolve(7); x')), '7')
    assert.equal(value(await run('process.env.GREETING', { envs: { GREETING: 'of the call' } })), 'of the call')
    assert.equal(value(await run('process.env.GREETING')), 'of the sandbox')
    assert.equal(stdout(await run('async function later() { await new Promise(go => setTimeout(go, 50)); console.log(x) }; later()')), '7\n')
    assert.deepEqual((await run('({ a: [x, "\\ud800"] })')).results[0].json, { a: [7, '\ufffd'] })
    assert.match(value(await run('const loop = {}; loop.loop = loop')), /Circular/)
    assert.equal((await run('Buffer.from("iVBORw0KGgo=", "base64")')).results[0].png, 'iVBORw0KGgo=')

    // Python's SDK ends a line at U+2028 too, so the answer has only ASCII.
    const wide = 'é\u0085\u2028\u2029😀'.repeat(2000)
    const raw = await (await request(sandbox, 'POST', '/execute', { code: `console.log('${wide}'); ({ '${wide}': 1 })`, ...JS })).text()
    const lines = raw.trim().split('\n').map(line => JSON.parse(line))
    assert(/^[ -~\n]+$/.test(raw), 'the answer has a character beyond ASCII')
    assert(lines.filter(line => line.type === 'stdout').map(line => line.text).join('') === `${wide}\n`)
    assert(lines.find(line => line.type === 'result').json[wide] === 1)

    await sandbox.files.write([
      { path: 'node_modules/old/index.js', data: 'exports.one = 1' },
      { path: 'new.mjs', data: 'export default 2; export const three = 3' }])
    assert.equal(value(await run(`import two, { three as third } from './new.mjs'
      import * as old from 'old'
      [require('old').one, old.one, two, third, (await import('./new.mjs')).three, "import('a')"].join()`)), "1,1,2,3,3,import('a')")

    const { error } = await run('function fail() { throw new RangeError("no " + x) }\nfail()')
    assert.deepEqual([error.name, error.value], ['RangeError', 'no 7'])
    assert.match(error.traceback, /^RangeError: no 7\n +at fail \(.*:1:\d+\)\n +at .*:2:1$/)
    assert.equal((await run('1 +* 2')).error.name, 'SyntaxError')
    assert.equal((await run('await Promise.reject("plain")')).error.value, 'plain')
    assert.match((await run('setTimeout(() => { throw new Error("stray") }); await new Promise(go => setTimeout(go, 50))')).logs.stderr.join(''), /stray/)
    assert.equal(value(await run('function process() {}; x')), '7')
    assert.equal(value(await run('x', { envs: { A: 'b' } })), '7')
  }),

  contexts: () => withSandbox('plain', async (run, sandbox) => {
    const context = await sandbox.createCodeContext({ cwd: '/tmp' })
    const node = await sandbox.createCodeContext({ language: 'javascript' })
    const listed = async () => (await sandbox.listCodeContexts()).map(each => each.id).sort()
    assert.deepEqual([context.language, context.cwd, node.language, node.cwd], ['python', '/tmp', 'javascript', '/home/user'])
    assert.deepEqual(await listed(), ['javascript', node.id, 'python', context.id])
    await run('x = "default"')
    assert.equal((await run('x', { context })).error.name, 'NameError')
    assert.equal(value(await run('process.cwd()', { context: node })), '/home/user')

    // Calls to one context take turns and get their own output. Another context does not wait.
    const { ended } = await begun(run, 'import os, time\nprint(0)\nwhile not os.path.exists("go"): time.sleep(.01)\nn = 0', { context })
    const queued = [1, 2, 3, 4, 5].map(i => run(`n += 1; print(${i}); n`, { context }))
    assert.equal(value(await run('open("/tmp/go", "w").close(); x')), 'default')
    assert.equal(stdout(await ended), '0\n')
    const results = await Promise.all(queued)
    assert.deepEqual(results.map(stdout), ['1\n', '2\n', '3\n', '4\n', '5\n'])
    assert.deepEqual(results.map(value).sort(), ['1', '2', '3', '4', '5'])

    const stuck = await begun(run, 'os.system("echo begun; sleep 600")', { context })
    await sandbox.restartCodeContext(context)
    assert.equal((await stuck.ended).error.name, 'InterpreterEnded')
    await eventually('its child has ended', async () => !await runs(sandbox, 'sleep'))
    assert.equal(value(await run('import os; os.getcwd(), "n" in dir()', { context })), "('/tmp', False)")

    const doomed = await begun(run, 'print(0)\nwhile True: pass', { context })
    await sandbox.removeCodeContext(context)
    assert.equal((await doomed.ended).error.name, 'InterpreterEnded')
    assert.deepEqual(await listed(), ['javascript', node.id, 'python'])
    await assert.rejects(run('1', { context }), /was not found/)
    await sandbox.removeCodeContext('python')
    assert.equal((await run('x')).error.name, 'NameError')

    // A kill reads the same to the SDK when the interpreter is still starting.
    await sandbox.removeCodeContext('python')
    await sandbox.files.write('/tmp/hide/IPython.py', 'import time; open("/tmp/starting", "w"); time.sleep(600)')
    await Promise.all([
      assert.rejects(run('1'), /sandbox was killed while the request was in progress/),
      eventually('Python is starting', () => sandbox.files.exists('/tmp/starting')).then(() => sandbox.kill())])
  }),

  timeouts: () => withSandbox('plain', async (run, sandbox) => {
    await Promise.all([(async () => {
      await run('import os; x = 1')
      await assert.rejects(run('while True: pass', { timeoutMs: 500 }), TimeoutError)
      for (const code of ['print(0)\nwhile True: pass', 'os.system("echo 0; sleep 600")']) {
        await interrupt(sandbox, code)
        const next = await run('x')
        assert.deepEqual([value(next), next.logs.stdout], ['1', []])
      }
      // Code whose client has gone before its turn never runs.
      const { ended } = await begun(run, 'import time\nprint(0)\nwhile not os.path.exists("go"): time.sleep(.01)')
      await assert.rejects(run('x = 2', { requestTimeoutMs: 300 }))
      const waiting = await request(sandbox, 'POST', '/execute', { code: 'x += 10' })
      assert.match(Buffer.from((await waiting.body.getReader().read()).value).toString(), /keepalive/)
      await sandbox.files.write('go', '')
      assert.deepEqual([(await ended).error, value(await run('x'))], [undefined, '11'])
    })(), (async () => {
      await run('let x = 1; require("v8").setFlagsFromString("--expose-gc"); const collect = require("vm").runInNewContext("gc")', JS)
      for (const code of ['for (;;);', 'await new Promise(() => {})', 'await 0; for (;;);']) {
        await interrupt(sandbox, `console.log(0); ${code}`, JS)
        assert.equal(value(await run('collect(); x', JS)), '1')
      }
    })()])
  }),

  deaths: () => withSandbox('plain', async (run, sandbox) => {
    const context = await sandbox.createCodeContext({ cwd: '/tmp' })
    const hog = await run('print("before")\nx = [b"x" * 1000000 for _ in range(1000)]')
    assert.deepEqual([stdout(hog), hog.error.name], ['before\n', 'InterpreterEnded'])
    assert.match(hog.error.value, /out of memory/)
    assert.equal((await run('1')).executionCount, 1)
    assert.match((await run('import os; os._exit(3)', { context })).error.value, /status 3/)
    assert.equal(value(await run('import os; os.getcwd()', { context })), '/tmp')
    assert.match((await run('process.exit(4)', JS)).error.value, /status 4/)
    assert.equal(value(await run('1 + 1', JS)), '2')
    const { ended } = await begun(run, 'import time; print(0); time.sleep(600)')
    await Promise.all([assert.rejects(ended, /sandbox was killed/), sandbox.kill()])
  }),

  sizes: front => withSandbox('plain', async (run, sandbox) => {
    const resident = () => Number(/RssAnon:\s*(\d+)/.exec(fs.readFileSync(`/proc/${front}/status`))[1])
    assert.equal(value(await run(`len("${'é'.repeat(500000)}")`)), '500000')
    assert.equal(value(await run(`"${'é'.repeat(500000)}".length`, JS)), '500000')
    assert(stdout(await run('print("€" * 1000000)')) === '€'.repeat(1000000) + '\n')
    assert(stdout(await run('console.log("€".repeat(1000000))', JS)) === '€'.repeat(1000000) + '\n')
    assert(value(await run('"€" * 1000000')) === '€'.repeat(1000000))
    assert.equal((await run('"x" * 9000000')).error.name, 'ResultTooLarge')

    // A thread's output falls between the pieces of a result.
    const noisy = await run(`import os, threading\ngoing = True
def chatter():\n  while going: os.write(1, b"n")
thread = threading.Thread(target=chatter); thread.start()\n"y" * 500000`)
    assert(value(noisy) === 'y'.repeat(500000))
    assert.match(stdout(noisy), /^n+$/)
    await run('going = False; thread.join()')

    const before = resident()
    const flood = await request(sandbox, 'POST', '/execute', { code: 'while True: print("x" * 9999)' })
    await sleep(1000)
    assert.equal(value(await run('1 + 1', JS)), '2')
    assert(resident() - before < 4096, `the front grew by ${resident() - before} KiB`)
    await flood.body.cancel()
    assert.equal(value(await run('going')), 'False')
  }),

  async leave() {
    const sandbox = await Sandbox.create()
    await sandbox.runCode('x = 42', { ...PATIENT, context: await sandbox.createCodeContext() })
    console.log(sandbox.sandboxId)
  },

  async comeBack(id) {
    const sandbox = await Sandbox.connect(id)
    try {
      const context = (await sandbox.listCodeContexts())[2]
      assert.equal(value(await sandbox.runCode('x', { context })), '42')
      await sandbox.pause()
      await sandbox.connect()
      assert.equal(value(await sandbox.runCode('x', { context })), '42')
    } finally {
      await sandbox.kill()
    }
  },

  refusals: () => withSandbox('plain', async (run, sandbox) => {
    const refused = async (status, cause, ...args) => {
      const answer = await request(sandbox, ...args)
      assert.match((await answer.json()).message, cause)
      assert.equal(answer.status, status)
    }
    await refused(404, /cannot run this language.*python3/, 'POST', '/execute', { code: '1' })
    await refused(404, /cannot run this language.*node/, 'POST', '/contexts', { language: 'js' })
    await refused(404, /missing/, 'POST', '/contexts', { cwd: '/missing' })
    await refused(400, /unknown language "r"/, 'POST', '/execute', { code: '1', language: 'r' })
    await refused(400, /code: expected a string/, 'POST', '/execute', { code: 1 })
    await refused(400, /no name for a variable/, 'POST', '/execute', { code: '1', env_vars: { 'a=': '' } })
    await refused(400, /not both/, 'POST', '/execute', { code: '1', language: 'js', context_id: 'python' })
    await refused(404, /"python-x" was not found/, 'POST', '/contexts/python-x/restart')
    await refused(401, /token/, 'POST', '/execute', { code: '1' }, {})
    await refused(401, /token/, 'POST', '/execute', { code: '1' }, { 'E2B-Traffic-Access-Token': sandbox.trafficAccessToken })
    await refused(401, /token/, 'GET', '/contexts', undefined, { 'X-Access-Token': 'wrong' })
  }, 'bare'),
})
