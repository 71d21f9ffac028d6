// The user's settings, from `settings.toml` and from variables. Each is declared once in
// `table.ts`, so start there. `read.ts` resolves them, and `profiles.ts` reads agent profiles.

export { likelyWord, SettingsFault, SettingsFile } from "./file.ts";
export { readPrices } from "./prices.ts";
export { type Profile, profileNames, readProfile } from "./profiles.ts";
export {
  inspectSettings,
  type Resolved,
  readSetting,
  readSettings,
  settingsFileOf,
  withFlags,
} from "./read.ts";
export {
  REPOSITORY_FILE,
  readRepositorySettings,
  repositoryFileText,
  trustedSettings,
  trustRepository,
} from "./repository.ts";
export { SETTINGS, type Settings } from "./table.ts";
export { withoutSecrets } from "./without-secrets.ts";
