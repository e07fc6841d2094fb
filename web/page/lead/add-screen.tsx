import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { JobStatus } from '../../../src/core/views.js';
import type { DryRun, ServedTasks } from '../../server/schemas/estimates.js';
import { api } from '../state/api.js';
import { tell } from '../state/notice.js';
import { go, visit } from '../state/route.js';
import { Empty, Loading } from '../ui/empty.js';
import { Problem } from '../ui/problem.js';
import { TextField } from './controls.js';
import { checkSendable, FilePicker, nameOf } from './file-picker.js';
import { type Reading, ReadingOptions, withAdviceOnText, withLabels } from './reading.js';
import { isServed, useServed } from './served.js';
import { StartForm, type StartOptions } from './start-form.js';

interface Source {
  task: string;
  files: File[];
  job: string;
  reading: Reading;
}

/** What the server has made of a source. It is still reading while there is neither a plan nor a problem. */
interface Outcome {
  plan?: DryRun;
  /** The job of that name, if there is one already. */
  existing?: JobStatus;
  problem?: unknown;
}

export function AddScreen(): JSX.Element {
  const { data, error } = useServed();
  if (!data) return <Loading what="the tasks" error={error} />;
  const [first] = data.tasks;
  if (first) return <AddFile served={data} firstTask={first.name} />;
  return (
    <Empty title="No file can be added here">
      That takes a lead's link to <code>amends serve &lt;task&gt;</code>.
    </Empty>
  );
}

function AddFile({ served, firstTask }: { served: ServedTasks; firstTask: string }): JSX.Element {
  const [source, setSource] = useState<Source>({ task: firstTask, files: [], job: '', reading: {} });
  const [outcome, setOutcome] = useState<Outcome>();
  const latest = useRef(source);
  const { task, files, job, reading } = source;
  const isReading = outcome !== undefined && !outcome.plan && !outcome.problem;
  const problem = outcome?.problem && withAdviceOnText(outcome.problem, files, reading);

  /** An estimate is of one source, so any change takes it away. */
  function change(changes: Partial<Source>): Source {
    latest.current = { ...source, ...changes };
    setSource(latest.current);
    setOutcome(undefined);
    return latest.current;
  }

  async function estimate(of: Source): Promise<void> {
    setOutcome({});
    const found = await outcomeOf(of, served.maxUploadBytes).catch((problem) => ({ problem }));
    if (latest.current === of) setOutcome(found);
  }

  /** The job's name follows the task and the files, unless the lead has typed one. */
  function choose(chosen: Pick<Source, 'task' | 'files'>): Source {
    const isOwnName = job !== '' && job !== jobNameFor(source, served);
    return change({ ...chosen, job: isOwnName ? job : jobNameFor(chosen, served) });
  }

  function submit(event: Event): void {
    event.preventDefault();
    if (!isReading) void estimate(source);
  }

  async function start(options: StartOptions): Promise<void> {
    const from = visit.value;
    await checkSendable(files, served.maxUploadBytes);
    const { state } = await api.addJob(task, files, { job, ...reading, ...options });
    tell(state === 'open' ? `Started ${job}. It goes on if you close this page.` : `${job} has nothing new to ask.`);
    if (visit.value === from) go({});
  }

  return (
    <main class="page add">
      <form class="card stack" aria-label="The file" onSubmit={submit}>
        <h2>Add a file{served.tasks.length === 1 && ` to the task ${task}`}</h2>
        {served.tasks.length > 1 && (
          <label class="setting">
            Task
            <select value={task} onChange={(event) => choose({ task: event.currentTarget.value, files })}>
              {served.tasks.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </label>
        )}
        <FilePicker
          files={files}
          maxBytes={served.maxUploadBytes}
          onChoose={(chosen) => void estimate(choose({ task, files: chosen }))}
        />
        <Problem of={problem && withLabels(problem)} />
        {files.length > 0 && (
          <>
            <TextField
              label="Job name"
              hint="Give an existing job's name to add rows to it."
              required
              pattern="[\p{L}\p{N}_][\p{L}\p{N}._\-]{0,63}"
              title="Up to 64 letters, digits, dots, hyphens and underscores, with no spaces"
              value={job}
              onInput={(name) => change({ job: name })}
            />
            <ReadingOptions {...{ reading }} problem={problem} onChange={(next) => change({ reading: next })} />
          </>
        )}
        {files.length > 0 && !outcome?.plan && (
          <footer>
            <p class="muted" role="status">
              {isReading ? `Reading ${nameOf(files)}…` : 'An estimate costs nothing.'}
            </p>
            <button type="submit" class="primary" aria-disabled={isReading}>
              See the estimate
            </button>
          </footer>
        )}
      </form>
      {outcome?.plan && (
        <StartForm
          plan={outcome.plan}
          existing={outcome.existing}
          taskBudgetUsd={served.tasks.find(({ name }) => name === task)?.budgetUsd ?? null}
          onStart={start}
        />
      )}
    </main>
  );
}

async function outcomeOf({ task, files, job, reading }: Source, maxBytes: number): Promise<Outcome> {
  await checkSendable(files, maxBytes);
  const plan = await api.estimate(task, files, { job, ...reading });
  return { plan, existing: (await api.jobs()).find((each) => each.job === job) };
}

/** It depends on the files alone, so that adding them again finds their job, and buys nothing twice. */
function jobNameFor({ task, files }: Pick<Source, 'task' | 'files'>, served: ServedTasks): string {
  const stem = files.length === 1 ? (files[0] as File).name.normalize().replace(/\.[^.]*$/, '') : '';
  const name = (stem.match(/[\p{L}\p{N}_]+/gu) ?? []).join('-');
  // A task's own name is that of the job of its single items.
  return [...(name && !isServed(served, { name }) ? name : `${task}-files`)].slice(0, 64).join('');
}
