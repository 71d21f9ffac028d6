/** Shell scripts are imported as their text: see bundle.mjs and vitest.config.ts. */
declare module "*.sh" {
  const text: string;
  export default text;
}
