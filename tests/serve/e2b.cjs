// Scenarios for E2B's official SDK. E2B_PACKAGE chooses its version.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { once } = require('node:events')
const http = require('node:http')
const { setTimeout: sleep } = require('node:timers/promises')
const { eventually, main } = require('./scenarios.cjs')
const { Sandbox, Template, Volume } = require(process.env.E2B_PACKAGE ?? 'e2b')

const output = async (box, command, options) => (await box.commands.run(command, options)).stdout
const fails = (promise, name, message = /./) => assert.rejects(promise, { name, message })
const ids = items => items.map(item => item.sandboxId)
const listed = async query => ids(await Sandbox.list({ query }).nextItems())
const stateOf = async box => (await box.getInfo()).state

main({
  async commands() {
    const box = await Sandbox.create({ envs: { A: 'outer', B: 'outer', EMPTY: '' } })
    assert.equal(await output(box, 'echo $USER $PWD $A $B ${EMPTY-unset}.', { envs: { B: 'é "x"' } }),
      'user /home/user outer é "x" .\n')
    assert.equal(await output(box, 'id -u; pwd', { user: 'root' }), '0\n/root\n')
    assert.equal(await output(box, 'pwd', { cwd: '/tmp' }), '/tmp\n')
    await assert.rejects(box.commands.run('echo no >&2; exit 3'), { exitCode: 3, stderr: 'no\n' })
    await fails(box.commands.run('true', { cwd: 'gone' }), 'InvalidArgumentError', /gone/)
    await fails(box.commands.run('true', { user: 'ghost' }), 'AuthenticationError', /ghost/)
    assert.equal((await output(box, 'seq 300000')).length, 1988895)

    let heard = ''
    const cat = await box.commands.run('cat', { background: true, stdin: true, onStdout: text => heard += text })
    await box.commands.sendStdin(cat.pid, 'one\n')
    await eventually('output is streamed', () => heard === 'one\n')
    await cat.disconnect()
    assert.deepEqual((await box.commands.list()).map(each => [each.pid, each.args.at(-1)]), [[cat.pid, 'cat']])
    const again = await box.commands.connect(cat.pid)
    await box.commands.sendStdin(cat.pid, 'x'.repeat(500000))
    if (box.commands.streamInput) {
      const input = box.commands.streamInput(cat.pid)
      await input.send('y'.repeat(1000000))
      await input.close()
    } else {
      await box.commands.sendStdin(cat.pid, 'y'.repeat(1000000))
    }
    await box.commands.closeStdin(cat.pid)
    assert((await again.wait()).stdout === 'x'.repeat(500000) + 'y'.repeat(1000000))

    const sleeper = await box.commands.run('sleep 600', { background: true })
    await fails(box.commands.sendStdin(sleeper.pid, 'x'), 'InvalidArgumentError', /takes no input/)
    assert.equal(await sleeper.kill(), true)
    await assert.rejects(sleeper.wait(), { exitCode: -1, error: 'signal: killed' })
    assert.equal(await sleeper.kill(), false)
    await fails(box.commands.run('sleep 601 & sleep 601', { timeoutMs: 500 }), 'TimeoutError')
    await eventually('the timeout has killed all', async () => !(await output(box, 'ps -e')).includes('sleep'))
    await box.commands.run('(sleep 0.5; echo late; touch lived) &')
    await eventually('what was left has gone on', () => box.files.exists('lived'))

    const last = await box.commands.run('sleep 600', { background: true })
    await box.kill()
    await fails(last.wait(), /^(Timeout|SandboxNotRunning)Error$/, /was killed/)
    assert.equal(await box.isRunning(), false)
    assert.equal(await Sandbox.kill(box.sandboxId), false)
  },

  async terminals() {
    const box = await Sandbox.create()
    let screen = ''
    const onData = data => screen += Buffer.from(data)
    const { pid } = await box.pty.create({ cols: 80, rows: 24, onData }).then(async terminal => {
      await box.pty.sendInput(terminal.pid, Buffer.from('stty size\n'))
      await eventually('it has its size', () => screen.includes('24 80'))
      await terminal.disconnect()
      return terminal
    })
    const again = await box.pty.connect(pid, { onData })
    await box.pty.resize(pid, { cols: 100, rows: 30 })
    await box.pty.sendInput(pid, Buffer.from('sh -c "stty size; exec sleep 600"\n'))
    await eventually('it is resized', () => screen.includes('30 100'))
    await box.pty.sendInput(pid, Buffer.from('\x03'))
    await eventually('^C has worked', async () => !(await output(box, 'ps -e')).includes('sleep'))
    await box.pty.sendInput(pid, Buffer.from('exit 7\n'))
    await assert.rejects(again.wait(), { exitCode: 7 })
  },

  async files() {
    const box = await Sandbox.create()
    const bytes = randomBytes(3 << 20)
    const blob = new Blob([bytes])
    for (const [data, options] of [[blob], [blob, { gzip: true }], [blob.stream(), { useOctetStream: true }]]) {
      await box.files.remove('a')
      assert.equal((await box.files.write('a/b/data', data, options)).path, '/home/user/a/b/data')
      assert(bytes.equals(await box.files.read('~/a/b/data', { format: 'bytes' })))
    }
    const names = ['a/"q" & $(x) +é.txt', 'a/line\nbreak', 'a/plain']
    await box.files.write(names.map(path => ({ path, data: path })))
    for (const name of names)
      assert.equal(await box.files.read(name), name)
    await box.files.write('a/plain', '')
    assert.equal(await box.files.read('a/plain'), '')
    assert.deepEqual((await box.files.list('a', { depth: 2 })).map(entry => entry.path.slice(11)),
      [names[0], 'a/b', 'a/b/data', names[1], names[2]])

    const info = await box.files.rename('a/b/data', 'c/moved')
    assert.deepEqual([info.size, info.type, info.owner, info.permissions], [3 << 20, 'file', 'user', '-rw-r--r--'])
    await box.commands.run('mkdir -p /dev/shm/t/u; cd /dev/shm/t; echo x >u/f; ln -s u/f l; chmod 500 u')
    await box.files.rename('/dev/shm/t', 't')
    assert.equal(await output(box, 'cat t/l; stat -c %a t/u; ls -A /dev/shm'), 'x\n500\n')
    assert.deepEqual([await box.files.makeDir('d'), await box.files.makeDir('d')], [true, false])
    await fails(box.files.read('a/b/data'), 'FileNotFoundError')
    await fails(box.files.read('d'), 'InvalidArgumentError', /directory/)
    await fails(box.files.remove(''), 'InvalidArgumentError', /empty/)
    await assert.rejects(box.files.write('/etc/own', 'x'), /permission denied/)
    await box.files.write('/etc/own', 'x', { user: 'root' })
    await box.commands.run(`ln -s ${process.cwd()}/tokens link`)
    await fails(box.files.read('link', { user: 'root' }), 'FileNotFoundError')

    const seen = new Set()
    const watch = await box.files.watchDir('d', event => seen.add(`${event.type} ${event.name}`), { recursive: true })
    await box.commands.run('mkdir -p d/e/f; touch d/e/f/g')
    await eventually('a new tree is seen', () => seen.has('create e/f/g'))
    await box.commands.run('echo x >d/e/f/g; rm -r d/e')
    await eventually('changes are seen', () => seen.has('write e/f/g') && seen.has('remove e'))
    await watch.stop()
  },

  async signedUrls() {
    const [other, box] = [await Sandbox.create(), await Sandbox.create()]
    const status = async (url, options) => (await fetch(url, options)).status
    const form = { method: 'POST', body: new FormData() }
    form.body.append('file', new Blob(['signed']))
    const [up, down] = [await box.uploadUrl('f'), await box.downloadUrl('f', { useSignatureExpiration: 600 })]
    assert.equal(await status(up, form), 200)
    const answer = await fetch(down)
    assert.deepEqual([await answer.text(), answer.headers.get('content-disposition')],
      ['signed', "attachment; filename*=UTF-8''f"])
    assert.equal(await other.files.exists('f'), false)
    assert.deepEqual(await Promise.all([
      status(up), status(down, form), status(down.replace('path=f', 'path=g')), status(down + '&username=root'),
      status(down.replace(/expiration=\d/, 'expiration=9')),
      status(await box.downloadUrl('f', { useSignatureExpiration: -5 })),
    ]), Array(6).fill(401))
  },

  async lifecycle() {
    const metadata = { 'a b&c': 'x=y %41+é' }
    const boxes = [await Sandbox.create({ metadata }), await Sandbox.create('code-interpreter-v1'), await Sandbox.create()]
    const [first, second, third] = boxes
    const pages = Sandbox.list({ limit: 2 })
    assert.deepEqual(ids(await pages.nextItems()), ids([third, second]))
    assert.deepEqual([ids(await pages.nextItems()), pages.hasNext], [ids([first]), false])
    assert.deepEqual(await listed({ metadata }), ids([first]))
    assert.deepEqual(await listed({ template: 'code-interpreter-v1' }), ids([second]))
    assert.deepEqual(await listed({ startedAfter: (await third.getInfo()).startedAt }), ids([third]))
    const info = await first.getInfo()
    assert.deepEqual([info.metadata, info.memoryMB, info.endAt - info.startedAt], [metadata, 2048, 300000])
    await first.commands.run('head -c 5000000 /dev/zero >file')
    const [sample] = await first.getMetrics()
    assert(sample.diskUsed > 5e6 && sample.memUsed > 5e6 && sample.memTotal === 2 ** 31, JSON.stringify(sample))

    const { pid } = await first.commands.run('sleep 600', { background: true })
    assert.deepEqual([await first.pause(), await first.pause()], [true, false])
    assert.deepEqual(await listed({ state: ['paused'] }), ids([first]))
    await assert.rejects(first.commands.run('true'))
    await first.connect()
    assert.deepEqual((await first.commands.list()).map(each => each.pid), [pid])
    await first.pause({ keepMemory: false })
    await first.connect()
    assert.deepEqual([await first.commands.list(), await output(first, 'wc -c <file')], [[], '5000000\n'])

    const napper = await Sandbox.create({ timeoutMs: 1000, lifecycle: { onTimeout: 'pause', autoResume: true } })
    await second.setTimeout(1000)
    await eventually('one is gone', async () => !await second.isRunning())
    await eventually('one is paused', async () => await stateOf(napper) === 'paused')
    assert.deepEqual([await output(napper, 'echo up'), await stateOf(napper)], ['up\n', 'running'])
    await fails(Sandbox.connect(second.sandboxId), 'SandboxNotFoundError')
    await Promise.all([first, third, napper].map(box => box.kill()))
  },

  async snapshots() {
    const box = await Sandbox.create({ envs: { A: 'kept' } })
    await box.files.write('dir/f', 'one')
    const { snapshotId } = await box.createSnapshot({ name: 'ready' })
    await box.files.write('dir/f', 'two')
    const forks = await box.fork({ count: 2 })
    await forks[0].files.write('dir/f', 'three')
    const later = await Sandbox.create('ready')
    assert.deepEqual((await box.listSnapshots().nextItems()).map(each => each.names), [['ready']])
    await box.kill()
    assert.deepEqual([await Sandbox.deleteSnapshot(snapshotId), await Sandbox.deleteSnapshot(snapshotId)], [true, false])
    assert.deepEqual(await Promise.all([later, ...forks].map(each => output(each, 'cat dir/f; echo " $A"'))),
      ['one kept\n', 'three kept\n', 'two kept\n'])
    await later.files.rename('dir', 'renamed')
    assert.equal(await later.files.read('renamed/f'), 'one')
    await assert.rejects(Sandbox.create('ready'), /"ready" was not found/)
  },

  async refusals() {
    const rules = { 'a.test': [{ transform: { headers: { A: 'b' } } }] }
    for (const [options, message] of [
      [{ network: { rules } }, /network.rules: .*headers/],
      [{ network: { denyOut: ['192.0.2.0/24'] } }, /can deny only all/],
      [{ network: { allowOut: ['a.test'] } }, /403.*a\.test/],
      [{ network: { allowPublicTraffic: true } }, /no public ports/],
      [{ network: { egressProxy: { address: 'a.test:1080' } } }, /proxy/],
      [{ volumeMounts: { '/mnt': 'v' } }, /no volumes/],
      [{ timeoutMs: 1e9 }, /max-timeout/],
      [{ envs: { 'A=B': 'c' } }, /no name for a variable/],
      [{ metadata: { a: 'x'.repeat(70000) } }, /64 KiB/],
    ])
      await assert.rejects(Sandbox.create(options), message)
    const box = await Sandbox.create()
    await assert.rejects(box.createSnapshot({ mode: 'full' }), /only the files/)
    await assert.rejects(Volume.create('v'), /501.*no volumes/)
    await assert.rejects(Template.build(Template().fromBaseImage(), 'own'), /501.*no builds/)
    assert.deepEqual([await Template.exists('base'), await Template.exists('own')], [true, false])
  },

  async network() {
    const hosts = [8001, 8002, 8003].map(port => `127.0.0.2:${port}`)
    for (const host of hosts)
      await once(http.createServer((_, answer) => answer.end()).listen(host.slice(-4), '127.0.0.2'), 'listening')
    const reached = box => output(box,
      `for host in ${hosts.join(' ')}; do curl -sf --noproxy '' $host && printf + || printf -; done`)
    assert.equal(await reached(await Sandbox.create('net')), '++-')
    assert.equal(await reached(await Sandbox.create('base')), '---')
    const box = await Sandbox.create('net', { allowInternetAccess: false })
    assert.equal(await reached(box), '---')
    await box.updateNetwork({ allowOut: [hosts[1]], denyOut: ['0.0.0.0/0'] })
    for (const beyond of [hosts[2], '127.0.0.2', '0.0.0.0/0', '*'])
      await assert.rejects(box.updateNetwork({ allowOut: [beyond] }), /403/)
    assert.deepEqual([await reached(box), (await box.getInfo()).network.allowOut], ['-+-', [hosts[1]]])
    assert.equal(await reached((await box.fork())[0]), '-+-')
    await box.updateNetwork({ allowOut: [] })
    assert.equal(await reached(box), '---')
    await box.updateNetwork({})
    assert.equal(await reached(box), '++-')
  },

  async leaveBehind() {
    const box = await Sandbox.create({ metadata: { kept: 'yes' } })
    await box.files.write('f', 'kept')
    await box.createSnapshot({ name: 'kept' })
    await box.commands.run('n=0; while read -r line; do echo $((++n)); done', { background: true, stdin: true, timeoutMs: 0 })
    await (await Sandbox.create()).pause()
    console.log(box.sandboxId)
  },

  async findAgain(id, count) {
    const box = await Sandbox.connect(id)
    assert.deepEqual(await listed({ metadata: { kept: 'yes' } }), [id])
    assert.equal((await listed({ state: ['paused'] })).length, 1)
    for (const each of [box, await Sandbox.create('kept')])
      assert.equal(await each.files.read('f'), 'kept')
    const [{ pid }] = await box.commands.list()
    const counter = await box.commands.connect(pid)
    await box.commands.sendStdin(pid, '\n')
    await eventually('the command answers', () => counter.stdout === `${count}\n`)
  },

  async images() {
    const debian = await Sandbox.create('debian', { requestTimeoutMs: 400000 })
    assert.equal(await output(debian, 'echo $USER $PWD $FROM $PIP_BREAK_SYSTEM_PACKAGES; sudo id -u'),
      'dev /home/dev template 1\n0\n')
    await debian.files.write('f', 'x')
    const [fork] = await debian.fork()
    assert.equal(await output(fork, 'stat -c %U f; git init -q . && echo git'), 'dev\ngit\n')
    const tiny = await Sandbox.create('tiny')
    assert.equal((await tiny.files.write('f', 'x')).path, '/home/user/f')
    await assert.rejects(tiny.commands.run('true'), { exitCode: 127, stderr: /bash/ })
  },

  async quietInput() {
    const box = await Sandbox.create()
    const cat = await box.commands.run('head -c 2', { background: true, stdin: true })
    const input = box.commands.streamInput(cat.pid)
    await input.send('a')
    await sleep(3500)
    await input.send('b')
    await input.close()
    assert.equal((await cat.wait()).stdout, 'ab')
  },

  async crowd() {
    await Promise.all(Array.from({ length: 12 }, async (_, number) => {
      const apiKey = number % 2 ? process.env.BOB_KEY : process.env.E2B_API_KEY
      for (let round = 0; round < 4; round++) {
        const box = await Sandbox.create({ apiKey })
        await Promise.all([1, 2, 3].map(name => box.files.write(`${name}`, `${number}`)))
        await box.pause({ keepMemory: round % 2 === 0 })
        await box.connect()
        assert.equal(await output(box, 'cat 1 2 3'), `${number}`.repeat(3))
        await Promise.allSettled([box.commands.run('yes'), box.files.list('/usr', { depth: 3 }), box.fork({ timeoutMs: 1000 }),
          box.pause(), sleep(10 * round).then(() => box.kill())])
        await box.kill()
      }
      await eventually('the forks are gone', async () => !(await Sandbox.list({ apiKey }).nextItems()).length)
    }))
  },
})
