/** Why every agent's own flags for resuming are refused. */
export const CHOOSES_CONVERSATION = "Bestir chooses the conversation, and resumes it by itself";
