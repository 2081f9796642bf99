// A workspace's ports, with ports_server.py behind them. The first argument is the service's URL.
const assert = require('node:assert/strict')
const { createHash, randomBytes } = require('node:crypto')
const { on, once } = require('node:events')
const fs = require('node:fs')
const { text } = require('node:stream/consumers')
const { setTimeout: sleep } = require('node:timers/promises')
const { Sandbox } = require('e2b')
const { eventually, main, tokenOf } = require('./scenarios.cjs')

const TOKEN = 'E2B-Traffic-Access-Token'
const optionsFor = (url, name) => ({ apiUrl: url, sandboxUrl: url, apiKey: tokenOf(name) })

// fetch() would not send a Host of our choice.
async function ask(url, path, headers, { method, body } = {}) {
  const request = require(new URL(url).protocol.slice(0, -1)).request(url, { path, method, headers, agent: false })
  request.end(body)
  return (await once(request, 'response'))[0]
}

async function serving(url, name = 'alice', template = 'base', more = {}) {
  const sandbox = await Sandbox.create(template, { ...optionsFor(url, name), ...more })
  const address = { 'E2b-Sandbox-Id': sandbox.sandboxId, 'E2b-Sandbox-Port': '8000' }
  const headers = { ...address, [TOKEN]: sandbox.trafficAccessToken }
  const get = (path, options = {}) => ask(url, path, { ...headers, ...options.headers }, options)
  await sandbox.files.write('server.py', fs.readFileSync(`${__dirname}/ports_server.py`, 'utf8'))
  await sandbox.commands.run('python3 server.py', { background: true, timeoutMs: 0 })
  await eventually('the server is up', async () => (await get('/until-close')).resume().statusCode === 200)
  return { sandbox, address, headers, get }
}

async function echoes(url, headers) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/socket`, { headers })
  const messages = on(socket, 'message', { close: ['close'] })
  const next = async () => (await messages.next()).value[0].data
  assert.equal(await next(), 'hello')
  for (const message of ['é', 'x'.repeat(300000)]) {
    socket.send(message)
    assert.equal(await next(), message)
  }
  return socket
}

const status = async answer => (await answer).resume().statusCode
const json = async answer => JSON.parse(await text(await answer))
const peakKiB = pid => +fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1]

module.exports = { echoes, optionsFor, serving, ask, json }
if (require.main === module) main({
  async tokens(url) {
    const [own, open, closed] = await Promise.all([serving(url), serving(url, 'bob', 'open'),
      serving(url, 'bob', 'open', { network: { allowPublicTraffic: false } })])
    const Host = own.sandbox.getHost(8000)
    assert.equal(Host, `8000-${own.sandbox.sandboxId}.boxes.example`)

    const seen = await json(ask(url, '/v1/jobs/a%2Fb?x=%20+&y&x=%00', {
      Host, [TOKEN]: own.sandbox.trafficAccessToken, Authorization: 'Basic its-own',
      'X-Access-Token': own.sandbox.envdAccessToken }))
    assert.equal(seen.target, '/v1/jobs/a%2Fb?x=%20+&y&x=%00')
    assert.deepEqual(seen.headers, { host: Host, authorization: 'Basic its-own', connection: 'close' })

    assert.equal(await status(ask(url, '/', { Host })), 401)
    assert.equal(await status(ask(url, '/', { ...own.address, [TOKEN]: open.sandbox.trafficAccessToken })), 401)
    assert.equal(await status(ask(url, '/', closed.address)), 401)
    assert.equal(await status(ask(url, '/', { Host: open.sandbox.getHost(8000) })), 200)
    assert.equal(await status(ask(url, '/files?path=server.py', { Host: open.sandbox.getHost(49983) })), 401)

    const refusal = await json(own.get('/', { headers: { 'E2b-Sandbox-Port': '8001' } }))
    assert.deepEqual(refusal, { code: 502, message: 'nothing listens on port 8001 of the workspace' })
    await own.sandbox.pause()
    assert.match((await json(own.get('/'))).message, /is paused/)
    await Promise.all([own, open, closed].map(each => each.sandbox.kill()))
    assert.equal(await status(own.get('/')), 502)
  },

  // The way to the proxy of an allow-list is a port of the workspace too.
  async proxy(url) {
    const { sandbox, address } = await serving(url, 'alice', 'online')
    const answer = await ask(url, `${url}/healthz`, { ...address, 'E2b-Sandbox-Port': '3128' })
    assert.equal(answer.statusCode, 403, await text(answer))
    await sandbox.kill()
  },

  async answers(url) {
    const { sandbox, get } = await serving(url)
    assert.equal(await text(await get('/until-close')), 'to the end')
    assert.equal(await text(await get('/interim')), 'ok')
    const moved = await get('/cookies')
    assert.deepEqual([moved.statusCode, moved.headers['set-cookie'], moved.headers['cache-control']],
      [302, ['a=1', 'b=2'], 'max-age=5'])
    assert.equal((await get('/head', { method: 'HEAD' })).headers['content-length'], '12345')
    assert.equal(await status(get('/unchanged')), 304)
    assert.equal(await status(get('/until-close', { method: 'HEAD' })), 200)
    for (const path of ['/short', '/short-chunks'])
      await assert.rejects(async () => text(await get(path)), { code: 'ECONNRESET' }, path)
    for (const path of ['/silent', '/not-http', '/two-lengths', '/long-head', '/unasked'])
      assert.equal(await status(get(path)), 502, path)

    // More wait than the server's backlog holds.
    await sandbox.commands.run('pkill -STOP python3; (sleep 2; pkill -CONT python3) >/dev/null 2>&1 &')
    assert.deepEqual(await Promise.all(Array.from({ length: 12 }, () => status(get('/interim')))), Array(12).fill(200))
    await sandbox.kill()
  },

  async streams(url, front) {
    const { sandbox, get } = await serving(url)
    const before = peakKiB(front)
    const events = (await get('/events'))[Symbol.asyncIterator]()
    assert.equal(`${(await events.next()).value}`, 'first')
    await sandbox.files.write('go', '')
    assert.equal(`${(await events.next()).value}`, 'second')

    const unread = await get('/flood')
    const body = randomBytes(64 << 20)
    for (const headers of [{}, { 'Transfer-Encoding': 'chunked' }])
      assert.equal((await json(get('/', { method: 'PUT', body, headers }))).sha256,
        createHash('sha256').update(body).digest('hex'))
    assert.equal(await status(get('/refuse', { method: 'POST', body })), 413)
    unread.destroy()
    await eventually('the server sees its reader go', () => sandbox.files.exists('flood-ended'))
    if (!process.env.REDOUBT_SANITIZED)
      assert(peakKiB(front) - before < 4096, `the front grew from ${before} to ${peakKiB(front)} KiB`)
    await sandbox.kill()
  },

  // The service's --request-timeout is less than the pause.
  async sockets(url) {
    const { sandbox, headers, address } = await serving(url)
    await once(new WebSocket(`${url.replace('http', 'ws')}/socket`, { headers: address }), 'error')
    const [polite, idle] = [await echoes(url, headers), await echoes(url, headers)]
    polite.close(3000)
    assert.equal((await once(polite, 'close'))[0].code, 3000)
    await sleep(4000)
    assert.equal(idle.readyState, WebSocket.OPEN)
    idle.send('still there')
    assert.equal((await once(idle, 'message'))[0].data, 'still there')
    await Promise.all([once(idle, 'close'), sandbox.kill()])
  },
})
