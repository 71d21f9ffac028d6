import * as z from "zod";

// Left to itself, zod tries `new Function` as each schema is made, which the page's policy forbids.
z.config({ jitless: true });
