// Which kernel a client of the service meets.
const assert = require('node:assert/strict')
const { Sandbox } = require('e2b')
const { main } = require('../../serve/scenarios.cjs')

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
})
