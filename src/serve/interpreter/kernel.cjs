// A JavaScript context: runs the code that the service sends, and keeps its variables. It runs in the
// workspace. replies.h describes what it reads and writes.
//
// Code goes through the inspector, whose mode for consoles has top-level await, and lets a later
// piece of code declare a name again.
'use strict';

const { on } = require('events');
const fs = require('fs');
const { Session } = require('inspector');
const Module = require('module');
const path = require('path');
const util = require('util');
const v8 = require('v8');
const vm = require('vm');
const { Worker } = require('worker_threads');

const [REQUESTS, STDOUT, STDERR] = [3, 4, 5];
const PIECE_BYTES = 4000;
const MOST_VALUES = 50000; // the service reads JSON of up to 131072 values and 64 levels
const MOST_DEPTH = 50;
const MOST_ERROR_CHARACTERS = 200000;

// The code may give these names to something else.
const { Buffer, JSON: { parse, stringify }, process, setImmediate } = globalThis;

const session = new Session();
const unsettled = new Map();
let mark = Buffer.alloc(0);
let anchor; // the inspector's id for __redoubt
let count = 0;
let interrupted = false;
let abandon = () => {}; // stops the wait for the code that runs

// A child may have made the pipe non-blocking.
function write(stream, piece) {
	for (;;) {
		try {
			return fs.writeSync(stream, piece);
		} catch (error) {
			if (error.code !== 'EAGAIN') throw error;
			Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
		}
	}
}

function send(kind, record = null, stream = STDOUT) {
	const wellFormed = (_, value) => typeof value === 'string' ? Buffer.from(value).toString() : value;
	const data = Buffer.from(stringify(record, wellFormed));

	for (let start = 0; start < data.length; start += PIECE_BYTES) {
		const end = start + PIECE_BYTES;
		write(stream, Buffer.concat([mark, Buffer.from(end < data.length ? '+' : kind),
			data.subarray(start, end), Buffer.from('\n')]));
	}
}

// Undefined unless the value is plain data, and small enough.
function asJson(value) {
	let left = MOST_VALUES;
	const isKey = (key) => !/\\u(0000|d[89a-f])/.test(stringify(key));
	const isPlain = (item, depth) => {
		if (--left < 0 || depth > MOST_DEPTH || typeof item === 'bigint') return false;
		if (item === null || typeof item !== 'object' || item instanceof Date) return true;
		return [Object.prototype, Array.prototype, null].includes(Object.getPrototypeOf(item)) &&
			Object.keys(item).every((key) => isKey(key) && isPlain(item[key], depth + 1));
	};

	return value && typeof value === 'object' && isPlain(value, 0) ? value : undefined;
}

function sendResult(value, isMain) {
	const text = typeof value === 'string' ? value : util.inspect(value, { depth: 4 });
	const result = { is_main_result: isMain, text, json: asJson(value) };

	if (value instanceof Uint8Array) {
		const bytes = Buffer.from(value);
		const start = bytes.toString('latin1', 0, 4);
		if (start === '\x89PNG') result.png = bytes.toString('base64');
		if (start.startsWith('\xff\xd8\xff')) result.jpeg = bytes.toString('base64');
	}
	send('V', result);
}

// Anything can be thrown. The frames below the code's own are ours.
function sendError(error) {
	const isError = error instanceof Error || util.types.isNativeError(error);
	const value = isError ? String(error.message) : typeof error === 'string' ? error : util.inspect(error);
	const lines = String(isError ? error.stack : `Uncaught ${value}`).split('\n');
	const ours = lines.findIndex((line) => /^\s+at .*(node:inspector|kernel\.cjs)/.test(line));

	send('E', {
		name: isError ? String(error.name) : 'Error',
		value: value.slice(0, MOST_ERROR_CHARACTERS),
		traceback: lines.slice(0, ours < 0 ? undefined : ours).join('\n').slice(0, MOST_ERROR_CHARACTERS),
	});
}

// The value that the inspector describes, in an array so that a promise stays one.
function fetchValue({ objectId, value, unserializableValue }) {
	const held = [];

	globalThis.__redoubt.held = held;
	session.post('Runtime.callFunctionOn', {
		objectId: anchor,
		functionDeclaration: 'function (value) { this.held.push(value); }',
		arguments: [{ objectId, value, unserializableValue }],
	});
	return held;
}

// Only the part before the first await runs under the watch for SIGINT; listen() covers the rest.
// The code's own promise is the first that is made. Node crashes if that is collected unsettled.
function evaluate(code) {
	return new Promise((resolve, reject) => {
		const request = {
			expression: `${code}\n//# sourceURL=code-${count}`,
			replMode: true, awaitPromise: true, objectGroup: 'code',
		};
		const stopHook = v8.promiseHooks.onInit((promise) => {
			unsettled.set(request, promise);
			stopHook();
		});

		globalThis.__redoubt.begin = () => session.post('Runtime.evaluate', request, (error, reply) => {
			stopHook();
			unsettled.delete(request);
			if (error) reject(error);
			else resolve(reply);
		});
		vm.runInThisContext('__redoubt.begin()', { breakOnSigint: true });
	});
}

function compiles(code) {
	try {
		return Boolean(new vm.Script(`async () => {${code}\n}`));
	} catch {
		return false;
	}
}

// What an import declaration does, on as many lines.
function importByCall(declaration, names, source) {
	const module = `await __redoubt.import(${source})`;
	const bindings = [
		[/^([\w$]+)/, (name) => `{ default: ${name} }`],
		[/\*\s*as\s+([\w$]+)/, (name) => name],
		[/(\{[^}]*\})/, (list) => list.replace(/\s+as\s+/g, ': ').replace(/(\/\/.*)?\n/g, ' ')],
	].filter(([pattern]) => pattern.test(names))
		.map(([pattern, bind]) => `const ${bind(pattern.exec(names)[1])} = ${module};`);

	return (bindings.join(' ') || `${module};`) + declaration.replace(/[^\n]/g, '');
}

// The inspector has neither form of import. A match is in a string or a comment if an illegal
// character may stand before it, and then stays as it is.
function rewriteImports(code) {
	const imports = /(?<![.\w$])import(?:(?=\s*\()|\b\s*(?:([\w$\s,*]*(?:\{[^}]*\})?)\s*from\s*)?(['"][^'"\n]+['"]))/g;
	const rewrite = (change) => code.replace(imports, (match, names = '', source, at) =>
		change(match, source ? importByCall(match, names, source) : '__redoubt.import', at));
	const isCode = (place) => !compiles(rewrite((_, call, at) => at === place ? `@${call}` : call));
	const rewritten = rewrite((match, call, at) => isCode(at) ? call : match);

	return rewritten === code || compiles(rewritten) || !compiles(code) ? rewritten : code;
}

async function outcomeOf(code) {
	const reply = await evaluate(rewriteImports(code));
	const [value] = fetchValue(reply.exceptionDetails?.exception ?? reply.result);

	if (reply.exceptionDetails) throw value;
	return value;
}

async function run({ code, env }) {
	const before = Object.keys(env).map((name) => [name, process.env[name]]);

	Object.assign(process.env, env);
	send('N', { execution_count: count });
	try {
		const value = await new Promise((resolve, reject) => {
			abandon = () => reject(new Error('the code was interrupted'));
			if (interrupted) abandon();
			else outcomeOf(code).then(resolve, reject);
		});
		if (value !== undefined) sendResult(value, true);
	} catch (error) {
		sendError(error);
	}
	session.post('Runtime.releaseObjectGroup', { objectGroup: 'code' });
	for (const [name, value] of before) {
		if (value === undefined) delete process.env[name];
		else process.env[name] = value;
	}
}

// Runs in a thread of its own, and passes the requests on. A greeting that finds code still running
// means that nobody waits for that code. If it then keeps the main thread busy, it is stopped.
function listen() {
	const { parentPort, workerData: { descriptor, unfinished } } = require('worker_threads');
	const input = new (require('net').Socket)({ fd: descriptor, readable: true, writable: false });

	require('readline').createInterface({ input }).on('line', (line) => {
		const number = Atomics.load(unfinished, 0);

		parentPort.postMessage(line);
		if (!number || Atomics.wait(unfinished, 0, number, 1000) !== 'timed-out') return;
		const main = new (require('inspector').Session)();
		main.connectToMainThread();
		main.post('Runtime.terminateExecution', () => main.disconnect());
		Atomics.wait(unfinished, 0, number, 1000);
	});
}

async function serve() {
	const unfinished = new Int32Array(new SharedArrayBuffer(4)); // the number of the code that runs
	const listener = new Worker(`(${listen})()`, {
		eval: true, workerData: { descriptor: REQUESTS, unfinished },
	});

	listener.on('message', () => abandon()).on('exit', () => process.exit());
	for await (const [line] of on(listener, 'message')) {
		let request;
		try {
			request = parse(line);
		} catch {
			continue;
		}
		if (!request.mark) {
			Atomics.store(unfinished, 0, ++count);
			await run(request);
			Atomics.store(unfinished, 0, 0);
			Atomics.notify(unfinished, 0);
		}
		// The loop takes signals after input, and one that was meant for earlier code must come first.
		await new Promise(setImmediate);
		if (request.mark) [mark, interrupted] = [Buffer.from(`\xff${request.mark}`, 'latin1'), false];
		for (const stream of [STDOUT, STDERR]) send(request.mark ? 'R' : 'D', null, stream);
	}
}

// Modules are found as from a file in the context's directory.
const own = new Module(path.resolve('code.cjs'));
own._compile('exports.import = (name) => import(name);', own.id);
Object.defineProperty(globalThis, '__redoubt', { value: own.exports });
Object.assign(globalThis, {
	require: Module.createRequire(own.id),
	display: (...values) => values.forEach((value) => sendResult(value, false)),
});

session.connect();
session.post('Runtime.evaluate', { expression: '__redoubt' }, (_, reply) => { anchor = reply.result.objectId; });
for (const stream of [process.stdout, process.stderr]) stream._handle.setBlocking(true);
process.on('uncaughtException', (error) => console.error('Uncaught', error));
process.on('SIGINT', () => {
	interrupted = true;
	abandon();
});
serve();
