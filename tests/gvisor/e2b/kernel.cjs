// Which kernel a client of the service meets.
const assert = require('node:assert/strict')
const { randomBytes } = require('node:crypto')
const { Sandbox } = require('e2b')
const { eventually, main } = require('../../serve/scenarios.cjs')

async function isOnGvisor(box) {
  assert.equal((await box.commands.run('uname -r')).stdout, '4.4.0\n')
  assert.match(await box.files.read('/proc/version'), /^Linux version 4\.4\.0 /)
}

main({
  async everywhere() {
    const box = await Sandbox.create()
    await isOnGvisor(box)
    await box.pause()
    await isOnGvisor(await Sandbox.connect(box.sandboxId))
    await isOnGvisor(await Sandbox.create((await box.createSnapshot()).snapshotId))
  },

  async ports(url) {
    const box = await Sandbox.create()
    const headers = { 'E2b-Sandbox-Id': box.sandboxId, 'E2b-Sandbox-Port': '8000',
      'E2B-Traffic-Access-Token': box.trafficAccessToken }
    const get = () => fetch(`${url}/data`, { headers })
    const bytes = randomBytes(3 << 20)
    const relays = async () => (await box.commands.run('grep -l "^PPid:.0$" /proc/[0-9]*/status | wc -l')).stdout
    assert.equal((await get()).status, 502)
    await box.files.write('data', new Blob([bytes]))
    await box.commands.run('python3 -m http.server --bind ::1 8000', { background: true, timeoutMs: 0 })
    await eventually('the server is up', async () => (await fetch(url, { headers, method: 'HEAD' })).ok)
    const before = await relays()
    for (const answer of await Promise.all([get(), get(), get()]))
      assert(bytes.equals(Buffer.from(await answer.arrayBuffer())))
    await eventually('no relay is left', async () => +await relays() <= +before)
  },
})
