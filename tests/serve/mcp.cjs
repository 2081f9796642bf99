// The official MCP clients against the service. REVISION chooses the SDK, and TRANSPORT is
// "stdio" or a URL.
const assert = require('node:assert/strict')
const { eventually, main, tokenOf } = require('./scenarios.cjs')

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='

const sdks = {
  '2025-11-25': () => ({
    ...require('@modelcontextprotocol/sdk/client/index.js'),
    ...require('@modelcontextprotocol/sdk/client/stdio.js'),
    ...require('@modelcontextprotocol/sdk/client/streamableHttp.js'),
    callTool: (client, params, options) => client.callTool(params, undefined, options),
  }),
  '2026-07-28': () => ({
    ...require('@modelcontextprotocol/client'),
    ...require('@modelcontextprotocol/client/stdio'),
    options: { versionNegotiation: { mode: { pin: '2026-07-28' } } },
    callTool: (client, params, options) => client.callTool(params, options),
  }),
}

async function connect(revision, transport, name = 'alice') {
  const sdk = sdks[revision]()
  const client = new sdk.Client({ name: 'test', version: '1' }, sdk.options)
  await client.connect(transport === 'stdio'
    ? new sdk.StdioClientTransport({ command: process.env.SERVE, args: ['mcp', '--state', 'state'], env: process.env })
    : new sdk.StreamableHTTPClientTransport(new URL(transport),
      { requestInit: { headers: { Authorization: `Bearer ${tokenOf(name)}` } } }))
  const call = (tool, args, options) => sdk.callTool(client, { name: tool, arguments: args }, options)
  const text = failed => async (...args) => {
    const result = await call(...args)
    assert.equal(result.isError, failed, JSON.stringify(result))
    return result.content.map(piece => piece.text).join('|')
  }
  const ok = text(false)
  return { client, call, ok, failed: text(true), sh: command => ok('run_command', { command }) }
}

async function commands({ sh, ok, failed }) {
  assert.equal(await sh('echo "$PWD" é; echo careful >&2'), '/home/user é\n[stderr]\ncareful\n')
  assert.equal(await ok('run_command', { command: 'pwd', cwd: '/tmp' }), '/tmp\n')
  assert.equal(await failed('run_command', { command: 'printf no; exit 3' }), 'no\n[exit code 3]\n')
  assert.match(await failed('run_command', { command: 'sleep 60', timeout: 0.2 }), /timeout of 0.2 seconds/)
  assert.match(await failed('run_command', { command: 7 }), /command: expected a string/)
  assert.match(await failed('run_command', {}), /"command" is missing/)
  const long = await sh('seq 1000000')
  assert.match(long, /^1\n2\n[^]*\n\[\.\.\. \d+ of 6888896 bytes were cut here \.\.\.\]\n[^]*\n1000000\n$/)
  assert(long.length < 25000)
  await sh('sleep 601 >/dev/null 2>&1 &')
  assert.equal(await sh('pgrep -cfx "sleep 601"'), '1\n')
}

async function files({ sh, ok, call, failed }) {
  const content = '\ufeffé\r\n"$(x)"\n'
  await ok('write_file', { path: 'a/b c', content })
  assert.equal(await ok('read_file', { path: '/home/user/a/b c' }), content)
  await ok('write_file', { path: 'a/d/dot', content: PIXEL, encoding: 'base64' })
  assert.deepEqual((await call('read_file', { path: 'a/d/dot' })).content,
    [{ type: 'image', mimeType: 'image/png', data: PIXEL }])
  assert.equal(await ok('list_files', { path: 'a', depth: 2 }), 'b c\t14\nd/\nd/dot\t70\n')
  await sh('(cat a/d/dot; seq 100000) >large.png; (cat a/d/dot; seq 1000000) >huge.png')
  assert.equal(atob((await call('read_file', { path: 'large.png' })).content[0].data).length, 70 + 588895)
  assert.match(await failed('read_file', { path: 'huge.png' }), /scale it down/)
  assert.match(await ok('read_file', { path: 'a/b c', offset: 14 }), /ends before/)
  assert.match(await failed('read_file', { path: 'missing' }), /missing/)
  assert.match(await failed('read_file', { path: '/usr/bin/env' }), /neither text nor an image/)

  const long = 'x' + '€'.repeat(20000)
  await ok('write_file', { path: 'long', content: long })
  const [first, note] = (await ok('read_file', { path: 'long' })).split('|')
  assert.equal(first + await ok('read_file', { path: 'long', offset: +note.match(/offset (\d+)/)[1] }), long)
  assert.equal(await sh('wc -c <long'), '60001\n')
}

async function code({ ok, call, failed }) {
  assert.equal(await ok('run_code', { code: 'x = 6\nprint("set")' }), 'set\n')
  assert.equal(await ok('run_code', { code: 'x * 7' }), '42\n')
  assert.equal(await ok('run_code', { code: '[1, 2].length', language: 'javascript' }), '2\n')
  assert.match(await failed('run_code', { code: '1 / 0' }), /ZeroDivisionError/)
  assert.match(await failed('run_code', { code: 'print("so far")\nwhile True: pass', timeout: 3 }),
    /so far\n[^]*timeout of 3 seconds/)
  assert.equal(await ok('run_code', { code: 'x' }), '6\n')
  const picture = `import base64\nclass P:\n def _repr_png_(self): return base64.b64decode("${PIXEL}")\nP()`
  assert.deepEqual((await call('run_code', { code: picture })).content,
    [{ type: 'image', mimeType: 'image/png', data: PIXEL }])
}

const sleepers = async ({ sh }, seconds) => +await sh(`pgrep -cfx "sleep ${seconds}"; true`)

// It is cancelled at its first report of progress.
async function cancelling(session) {
  const abort = new AbortController()
  const running = assert.rejects(session.call('run_command', { command: 'sleep 602' },
    { signal: abort.signal, onprogress: () => session.progressed = true }))
  await eventually('it reports progress', async () => session.progressed && await sleepers(session, 602))
  abort.abort()
  await running
  await eventually('the command has ended', async () => !await sleepers(session, 602))
}

module.exports = { connect }
if (require.main === module) main({
  async tools(revision, transport) {
    const session = await connect(revision, transport)
    assert.deepEqual((await session.client.listTools()).tools.map(tool => tool.name),
      ['run_command', 'run_code', 'read_file', 'write_file', 'list_files', 'reset'])
    await assert.rejects(session.call('nothing', {}), { code: -32602 })
    await Promise.all([commands, files, code, cancelling].map(part => part(session)))
    await session.ok('reset', {})
    assert.match(await session.failed('read_file', { path: 'long' }), /long/)
    assert.equal(await sleepers(session, 601), 0)
    await session.ok('reset', {})
    await session.client.close()
  },

  // Both sessions number their requests alike.
  async sessions(url) {
    const [one, other] = [await connect('2025-11-25', url), await connect('2025-11-25', url)]
    const abort = new AbortController()
    const kept = one.sh('touch one; until [ -e go ]; do sleep 0.1; done; echo done')
    const ended = assert.rejects(other.call('run_command', { command: 'sleep 603' }, { signal: abort.signal }))
    await eventually('both run', async () => await other.sh('pgrep -cfx "sleep 603"; ls; true') === '1\none\n')
    abort.abort()
    await ended
    await eventually('one has ended', async () => !await sleepers(other, 603))
    await other.sh('touch go')
    assert.equal(await kept, 'done\n')
    await one.ok('reset', {})
  },
})
