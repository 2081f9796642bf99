// Clients of replicas.bats, which know only the proxy's URL.
const assert = require('node:assert/strict')
const { Sandbox } = require('e2b')
const { connect } = require('./mcp.cjs')
const { ask, echoes, json, optionsFor, serving } = require('./ports.cjs')
const { main } = require('./scenarios.cjs')

async function use(url, name, replica, stranger) {
  const options = optionsFor(url, name)
  const { sandbox, headers } = await serving(url, name)
  assert.match(sandbox.sandboxId, new RegExp(`^${replica}x`))
  await assert.rejects(Sandbox.connect(sandbox.sandboxId, optionsFor(url, stranger)), /not found/)
  await sandbox.files.write('mine', name)

  const { snapshotId } = await sandbox.createSnapshot()
  const copy = await Sandbox.create(snapshotId, options)
  assert.equal((await copy.commands.run('cat mine')).stdout, name)
  assert.deepEqual((await Sandbox.list(options).nextItems()).map(each => each.sandboxId).sort(),
    [sandbox.sandboxId, copy.sandboxId].sort())

  const token = { 'E2B-Traffic-Access-Token': sandbox.trafficAccessToken }
  assert.equal((await json(ask(url, '/a', { Host: sandbox.getHost(8000), ...token }))).target, '/a')
  const socket = await echoes(url, headers)
  socket.close()

  const signed = await sandbox.downloadUrl('mine')
  assert.equal((await fetch(signed)).status, 421)
  assert.equal(await (await fetch(signed, { headers: { 'E2b-Sandbox-Id': sandbox.sandboxId } })).text(), name)

  const session = await connect('2025-11-25', `${url}/mcp`, name)
  assert.equal(await session.ok('read_file', { path: 'mine', workspace: copy.sandboxId }), name)
  await Promise.all([sandbox.kill(), copy.kill()])
  assert(await Sandbox.deleteSnapshot(snapshotId, options))
}

main({
  both: (url, zero, one) => Promise.all([use(url, zero, 0, one), use(url, one, 1, zero)]),
})
