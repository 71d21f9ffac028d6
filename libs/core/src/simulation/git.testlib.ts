/** Two tasks can each leave `left` and `right` apart, merge cleanly, and have made them equal. */
export const passes = ({ left, right }) => left !== right;

/** As much of git as a landing needs. A tree is an object of files, each of one line. */
export class Repository {
  commits = new Map();
  /** The commits of the target, oldest first. */
  main = [];
  /** By session: the commit of the target that it last took in, and its files. */
  worktrees = new Map();

  constructor() {
    this.main.push(this.commit({ files: { left: -1, right: -2 } }));
  }

  get tip() {
    return this.main.at(-1);
  }

  commit(content) {
    const id = `c${this.commits.size}`;
    this.commits.set(id, content);
    return id;
  }

  filesOf(commit) {
    return this.commits.get(commit).files;
  }

  freshWorktree(session) {
    this.worktrees.set(session, { base: this.tip, files: { ...this.filesOf(this.tip) } });
  }

  /** The files of `work` that differ from its base. */
  changesOf({ base, files }) {
    return Object.entries(files).filter(([name, line]) => this.filesOf(base)[name] !== line);
  }

  /** A three-way merge. Where both sides changed a file, it has the line of `work`. */
  merge(onto, work) {
    const [before, theirs] = [this.filesOf(work.base), this.filesOf(onto)];
    const changes = this.changesOf(work).filter(([name, line]) => theirs[name] !== line);
    return {
      files: { ...theirs, ...Object.fromEntries(changes) },
      conflicts: changes.some(([name]) => theirs[name] !== before[name]),
      isEmpty: changes.length === 0,
    };
  }

  /** A compare-and-set. */
  move(from, to) {
    if (this.tip === from) this.main.push(to);
  }
}
