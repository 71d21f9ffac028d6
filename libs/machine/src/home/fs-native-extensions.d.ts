// The package is pinned to 1.5, which has no types, because 1.6.0 crashes Node 20 as it loads.
declare module "fs-native-extensions" {
  const extensions: { tryLock(fd: number, options: { shared: boolean }): boolean };
  export default extensions;
}
