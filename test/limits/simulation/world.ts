// Time, chance and processes for the simulation. Nothing here reads a real clock.

/** Mulberry32: the same seed gives the same run. */
export function randomFrom(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return {
    next,
    chance: (probability) => next() < probability,
    between: (low, high) => low + next() * (high - low),
    pick: (values) => values[Math.floor(next() * values.length)],
  };
}

/** Runs events in the order of their times. One event is one step. */
export class World {
  time = 0;
  steps = 0;
  /** The latest first. */
  #events = [];

  after(ms, run) {
    const event = { at: this.time + Math.max(0, ms), run };
    let [low, high] = [0, this.#events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#events[middle].at > event.at) low = middle + 1;
      else high = middle;
    }
    this.#events.splice(low, 0, event);
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  async run(ms) {
    const end = this.time + ms;
    while (this.#events.length > 0 && this.#events.at(-1).at <= end) {
      const { at, run } = this.#events.pop();
      this.time = at;
      this.steps++;
      run();
      // Lets every promise that the event has settled run on.
      await new Promise(setImmediate);
    }
    this.time = end;
  }
}

/** One process's event loop, which can be paused or killed. */
export class Host {
  alive = true;
  pausedUntil = 0;
  cutOffUntil = 0;

  constructor(world, epoch) {
    this.world = world;
    this.clock = {
      now: () => Math.floor(epoch + world.time),
      monotonic: () => world.time,
      uptime: () => world.time,
      after: (ms, work) => this.after(ms, work),
      batchLoop: (write) => this.#batchLoop(write),
    };
  }

  after(ms, work) {
    let cancelled = false;
    const run = () => {
      if (cancelled || !this.alive) return;
      if (this.world.time < this.pausedUntil) this.world.after(this.pausedUntil - this.world.time, run);
      else work();
    };
    this.world.after(ms, run);
    return () => {
      cancelled = true;
    };
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Stands in for the batcher, whose timers are Node's. */
  #batchLoop(write) {
    let [asked, running, stopped] = [false, false, false];
    const flushes = [];
    const idlers = [];
    const run = async () => {
      running = true;
      for (let pauseMs = 0; asked && !stopped; ) {
        await this.sleep(pauseMs);
        asked = false;
        const waiting = flushes.splice(0);
        try {
          await write();
          pauseMs = 0;
        } catch (error) {
          if (!error.code) this.world.bug ??= error;
          asked = true;
          pauseMs = Math.min(250, 2 * pauseMs + 25);
        }
        for (const done of waiting) done();
      }
      running = false;
      for (const done of idlers.splice(0)) done();
    };
    const schedule = () => {
      asked = true;
      if (!running) run();
    };
    const flush = () => new Promise((resolve) => flushes.push(resolve) && schedule());
    return {
      schedule,
      flush: async () => running && flush(),
      drain: async () => running && new Promise((resolve) => idlers.push(resolve)),
      stop() {
        stopped = true;
      },
    };
  }
}
