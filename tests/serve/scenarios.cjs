// What the scenarios in JavaScript share. A file of them is run as: node FILE SCENARIO [ARG...]
const assert = require('node:assert/strict')
const { setTimeout: sleep } = require('node:timers/promises')

exports.tokenOf = name => `token-of-${name}-0123456789`

exports.eventually = async (what, holds) => {
  for (const deadline = Date.now() + 1000 * process.env.PATIENCE; !await holds(); await sleep(50))
    assert(Date.now() < deadline, `gave up waiting until ${what}`)
}

exports.main = scenarios => {
  const [name, ...args] = process.argv.slice(2)
  process.exitCode = 2 // for one that is left waiting for nothing
  scenarios[name](...args).then(() => process.exit(0), error => {
    console.error(error)
    process.exit(1)
  })
}
