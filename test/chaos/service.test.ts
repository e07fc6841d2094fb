import { expect, test } from 'vitest';
import { REPLY_USD } from '../../chaos/model.js';
import { violationsIn } from '../../chaos/service/checks.js';
import { HIDDEN, TERMS } from '../../chaos/service/documents.js';
import { isSmudged, MAX_ATTEMPTS, rightTotal, TASK, textOf, wrongAnswers } from '../../chaos/service/truth.js';

const SEED = 1;
const set = Object.assign;

/** A sound job in dollars, in which each item has the calls that the model's answers account for. */
function soundJob(job, ids, calls) {
  const items = ids.map((id) => {
    const code = `${job}/${id}`;
    const attempts = Math.min(wrongAnswers(SEED, code) + 1, MAX_ATTEMPTS);
    const text = `${textOf(SEED, code)} ${id.endsWith('.eml') ? '' : TERMS}`;
    for (let attempt = 1; attempt <= attempts; attempt++)
      calls.push({ at: 0, job, code, text, unit: 'dollars', question: code + attempt, mark: `mark-${calls.length}` });
    return {
      ...{ id, status: 'accepted', value: { total: rightTotal(code), unit: 'dollars' }, attempts, taskVersion: 'a-b' },
      ...{ flags: id.endsWith('.eml') ? [{ rule: 'unread_content' }] : [], issues: [], decisions: [] },
    };
  });
  const replies = calls.filter((call) => call.job === job).length;
  return {
    ...{ job, ids, items, unit: job === TASK ? undefined : 'dollars', counts: { accepted: ids.length } },
    ...{ costUsd: replies * REPLY_USD, lostUsd: 0, byPurpose: [{ calls: replies }] },
    certificate: { state: 'certified' },
  };
}

function soundRun() {
  const calls = [];
  const rows = Array.from({ length: 30 }, (_, at) => String(at + 1));
  const [documents, sheet, singles] = [
    soundJob('documents-1', ['bill.pdf', 'bill.eml'], calls),
    soundJob('sheet-1', rows, calls),
    soundJob(TASK, ['1', '2'], calls),
  ];
  const results = () => structuredClone(singles.items.map(({ id, status, value }) => ({ id, status, value })));
  return {
    ...{ seed: SEED, calls, documents, sheet, singles, jobs: [documents, sheet, singles] },
    ...{ answered: results(), read: results(), sent: [], lives: [], kills: [], freezes: [] },
    ...{ recorded: calls.map(({ mark }) => mark), seenRecorded: [] },
  };
}

function leaveSmudges({ sheet }) {
  for (const { id, value } of sheet.items) value.total += Number(isSmudged(SEED, `${sheet.job}/${id}`));
}

function decideTwice({ sheet, sent }) {
  for (const decisionId of ['a', 'b']) {
    const decision = { decisionId, action: 'approve', revision: 2 };
    sheet.items[0].decisions.push({ ...decision, applied: true });
    sent.push({ ...decision, job: sheet.job, id: '1', answers: [{ applied: true }] });
  }
}

function loseScan({ calls, documents }, flags) {
  calls[0].text = calls[0].text.replace(TERMS, '');
  documents.items[0].flags = flags;
}

test('a sound run has no violation', () => {
  expect(violationsIn(soundRun())).toEqual([]);
});

test.for([
  ['promise 1', /each once/, (run) => run.singles.ids.push('3')],
  ['promise 1', /counts 31 items/, (run) => run.sheet.counts.accepted++],
  ['promise 2', /sheet-1\/1 is in euros/, (run) => set(run.sheet.items[0].value, { unit: 'euros' })],
  ['promise 2', /totals\/1 is in euros/, (run) => set(run.singles.items[0].value, { unit: 'euros' })],
  ['promise 2', /nobody gave/, (run) => run.sheet.items[0].value.total--],
  ['promise 2', /is rejected, with the value/, (run) => set(run.singles.items[0], { status: 'rejected' })],
  ['promise 3', /that reply is recorded/, (run) => run.calls.push(run.calls[0])],
  ['promise 4', /answers account for/, (run) => run.sheet.items[0].attempts++],
  ['promise 4', /rejected after 1/, (run) => set(run.singles.items[0], { status: 'rejected', attempts: 1 })],
  ['promise 5', /one revision/, decideTwice],
  ['promise 7', /recorded replies/, (run) => run.singles.byPurpose[0].calls--],
  ['promise 8', /not certified/, (run) => set(run.sheet.certificate, { state: 'open' })],
  ['promise 8', /values wrong/, leaveSmudges],
  ['promise 9', /hidden text/, (run) => (run.calls[0].text += HIDDEN)],
  ['promise 9', /bill.pdf, and the result does not say so/, (run) => loseScan(run, [])],
  ['promise 9', /though all can be read/, (run) => loseScan(run, [{ rule: 'scanned_pages' }])],
  ['promise 9', /bill.eml, and the result does not say so/, (run) => run.documents.items[1].flags.pop()],
  ['cursor', /gave \[\] for/, (run) => run.read.pop()],
  ['cursor', /gave \[{.*},{/, (run) => run.read.push(run.read[0])],
  ['cursor', /was answered with/, (run) => run.answered[0].value.total++],
  ['versions', /by the other version/, (run) => set(run.calls[0], { unit: 'euros' })],
  ['progress', /code 1/, (run) => run.lives.push({ role: 'review', exit: { code: 1, lastWords: '' } })],
  ['progress', /code 2/, (run) => run.lives.push({ role: 'review', url: 'served', exit: { code: 2, lastWords: '' } })],
])('%s: %s is found', ([check, message, doctor]) => {
  const run = soundRun();
  doctor(run);
  expect(violationsIn(run)).toContainEqual({ check, message: expect.stringMatching(message) });
});
