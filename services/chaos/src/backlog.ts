// The repository and the plan that a run lands, again and again.
//
// The plans run beside the workload, one after another, each in a new repository. Four tasks start
// at once. Two add to the end of one file, and so conflict. Two take the next free number, and so
// merge cleanly but fail the check together. Of each pair the loser is a command that is retried,
// or a scripted author that gets its work back. A fifth task comes after two of them. Every third
// plan lands on a branch that is not checked out. The plan that is under way when the faults stop
// is finished. Without git there are no plans, and the command says so.

/** More than the faults can use up, so that a task which fails is a finding. */
const ROUNDS = 10;

export const FILES: Readonly<Record<string, string>> = {
  "list.txt": "start\n",
  "numbers/0-start": "",
  "check.sh": `! grep -q '^[<=>]' list.txt && [ -z "$(ls numbers | cut -d- -f1 | uniq -d)" ]\n`,
  "work.sh": `# work.sh TASK KIND ROUND. Running it again mends what came of the last time.
set -e
case $2 in
  list) lines=$(grep -v -e '^[<=>]' -e "^$1$" list.txt); printf '%s\\n' "$lines" "$1" > list.txt ;;
  number) rm -f numbers/*-"$1"; set -- "$@" $(ls numbers | wc -l); : > "numbers/$4-$1" ;;
  last) [ -e tasks/list-a ]; [ -e tasks/number-b ] ;;
esac
mkdir -p tasks
echo "round $3 by $$" > "tasks/$1"
`,
};

/**
 * Four tasks start at once. Two add to the end of one list, and so conflict. Two take the next free
 * number, and so merge cleanly and fail the check together. One pair is of commands, whose loser is
 * retried. The other has an agent, which is slower, and gets its work back. The pairs take turns.
 */
export function backlog(number: number): string {
  const task = (name: string, kind: string, isAgent: boolean): string => {
    const work = (round: number): string => `sh work.sh ${name} ${kind} ${round}`;
    if (!isAgent) return `## ${name}\nagent: exec\n${work(0)}`;
    const rounds = Array.from({ length: ROUNDS }, (_, at) => `$ ${work(at)}\nsdk report done`);
    return `## ${name}\nagent: scripted\n${rounds.join("\nwait\n")}`;
  };
  return `land: main
check: cmd:sh check.sh
check-retries: ${ROUNDS - 1}
retries: ${ROUNDS}
parallel: 4

${task("list-a", "list", false)}
${task("number-a", "number", false)}
${task("list-b", "list", number % 2 === 0)}
${task("number-b", "number", number % 2 === 1)}
## last
agent: exec
after: list-a, number-b
sh work.sh last last 0
`;
}
